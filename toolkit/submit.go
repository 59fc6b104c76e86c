package toolkit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"groupshare/internal/htcondor"
	"groupshare/internal/pool"
	"groupshare/toolkit/jobsite"
)

// maxCount is the most jobs of one request.
const maxCount = 1_000_000

// Request is what a user asks to run. A zero field leaves the choice to the submit file or the site.
//
// In Command, Output and Error, %{ClusterId} and %{ProcId} stand for the job's numbers. All else arrives as it is.
type Request struct {
	// Command is a program with its arguments, or an HTCondor submit file with NAME=VALUE macros.
	Command []string
	// Shell has bash run a script that lacks a #! line, which is otherwise refused.
	Shell bool

	Group, Tier string
	Walltime    time.Duration
	Preemptible *bool

	CPUs, GPUs       int
	MemoryMB, DiskMB int
	// OS and Node narrow the nodes that may run it.
	OS, Node string

	// Count is the number of jobs. A submit file has its own.
	Count int
	// Priority orders the user's own jobs: higher goes first.
	Priority int
	// Output and Error are files or directories. For a program, the default is PROGRAM.out.JOBID and
	// PROGRAM.err.JOBID in the working directory.
	Output, Error string
	// Set holds further submit commands, each as "name = value".
	Set []string
	// Force submits a job that none of the known nodes could run.
	Force bool
}

// Submission is a request that has passed the checks.
type Submission struct {
	// Description is the submit description; for a submit file, the commands that override the file's.
	Description string `json:"description"`
	// Summary says in a few sentences what the jobs will get, and their price.
	Summary []string `json:"summary"`
	// Notice is for the user to read once the jobs are queued.
	Notice string `json:"-"`

	call htcondor.Submission
	node string
}

// Cluster is the jobs of one submission. They are numbered ID.0, ID.1 and so on.
type Cluster struct {
	ID   int `json:"cluster"`
	Jobs int `json:"jobs"`
}

// Prepare checks a request, and changes nothing. An error says how to mend it.
func (c *Client) Prepare(r Request) (*Submission, error) {
	if err := r.checkNumbers(); err != nil {
		return nil, err
	}
	p, err := openProgram(&r)
	if err != nil {
		return nil, err
	}
	d := draft{Request: r, program: p, site: c.siteIfKnown(), warnf: c.warnf}
	if err := d.checkProgram(); err != nil {
		return nil, err
	}
	if err := d.resolve(c.user); err != nil {
		return nil, err
	}
	lines, err := d.describe()
	if err != nil {
		return nil, err
	}
	s := &Submission{Description: strings.Join(append(lines, ""), "\n"), Summary: d.summary(), Notice: d.notice(), node: r.Node}
	s.call = htcondor.Submission{Lines: lines, Warnings: c.warnings}
	if p.file != nil {
		s.call.File, s.call.Macros = p.path, r.Command[1:]
	}
	return s, nil
}

// Submit queues the jobs of a submission. Only a submit file makes more than one cluster.
func (c *Client) Submit(ctx context.Context, s *Submission) ([]Cluster, error) {
	if s.node != "" {
		c.checkNode(ctx, s.node)
	}
	made, err := c.tools.Submit(ctx, c.schedd, s.call)
	var clusters []Cluster
	for _, cluster := range made {
		clusters = append(clusters, Cluster(cluster))
	}
	return clusters, err
}

// checkNode only warns, since a node that is down may come back, and says nothing if the collector is slow.
func (c *Client) checkNode(ctx context.Context, node string) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if known, err := c.tools.HasNode(ctx, node); err == nil && !known {
		c.warnf("the pool has no node %q at present, so the job waits until it has; if the name is wrong, remove the job", node)
	}
}

func (r *Request) checkNumbers() error {
	switch {
	case len(r.Command) == 0 || r.Command[0] == "":
		return errors.New("name a script or a submit file")
	case r.Count < 0 || r.Count > maxCount:
		return fmt.Errorf("the number of jobs must be from 1 to %d, not %d", maxCount, r.Count)
	case min(r.CPUs, r.GPUs, r.MemoryMB, r.DiskMB) < 0:
		return errors.New("cores, GPUs, memory and disk cannot be negative")
	}
	return checkWalltime(r.Walltime)
}

func checkWalltime(walltime time.Duration) error {
	if walltime < 0 || walltime%time.Second != 0 {
		return fmt.Errorf("a walltime is a whole number of seconds above zero, not %v", walltime)
	}
	return nil
}

// draft is a request on its way to a description.
type draft struct {
	Request
	program program
	site    *jobsite.Site // nil if not known
	warnf   func(format string, args ...any)

	system jobsite.System
	// account is the accounting group that Group stands for, if the jobs are to get one.
	account string
	// job is what the schedd will make of it, as far as can be told, and classes is where that could run.
	job     pool.Job
	classes []jobsite.Class
}

func (d *draft) asks() pool.Job {
	return pool.Job{
		Group: d.Group, Tier: strings.ToLower(d.Tier), Limit: d.Walltime,
		Size: pool.Resources{CPUs: d.CPUs, MemoryMB: d.MemoryMB, GPUs: d.GPUs},
	}
}

func (d *draft) checkProgram() error {
	if d.program.file == nil {
		return nil
	}
	if d.Count > 0 {
		return fmt.Errorf("%s is a submit file, whose queue statement sets the number of jobs", d.Command[0])
	}
	for _, arg := range d.Command[1:] {
		if name, _, assigns := strings.Cut(arg, "="); !assigns || name == "" || name[0] == '-' {
			return fmt.Errorf("%s is a submit file, so only NAME=VALUE may follow it, not %q; options go before it", d.Command[0], arg)
		}
	}
	return nil
}

// resolve holds the request against the site's rules and nodes.
func (d *draft) resolve(user string) (err error) {
	var native string
	if d.OS != "" {
		if d.system, native, err = cmp.Or(d.site, &jobsite.Site{}).System(d.OS); err != nil {
			return err
		}
	}
	ask := d.wholeAsk()
	d.job = pool.Job{Size: ask.Size}
	if d.site == nil {
		return nil
	}
	if account := d.site.AccountFor(d.Group, ask.account); account != "" && !ask.nice {
		d.account, ask.account = account, ""
	}
	if !ask.vague {
		if d.job, err = d.site.ResolveSubmission(user, ask.Job, ask.account, ask.runtime); err != nil {
			return err
		}
		if d.job.Group != "" && ask.preemptible != nil {
			d.job.Preemptible = *ask.preemptible
		}
		if d.Group != "" {
			d.Group = cmp.Or(d.job.Group, d.Group)
		}
	}
	if d.classes, err = d.site.Fit(d.job, native); err != nil && !d.Force {
		return err
	}
	return nil
}

// wholeAsk is all that a job asks for, by options and submit commands.
type wholeAsk struct {
	pool.Job
	account     string
	nice        bool
	runtime     time.Duration
	preemptible *bool
	// vague says that the commands leave doubt about group, tier or limit.
	vague bool
}

func (d *draft) wholeAsk() wholeAsk {
	set := htcondor.PeekSubmitFile(strings.Join(d.Set, "\n"))
	if d.limits() {
		// What the options undo in a submit file, they must not undo in these.
		d.Tier, d.Walltime = cmp.Or(d.Tier, set.Asks.Tier), cmp.Or(d.Walltime, set.Asks.Limit)
	}
	var under htcondor.SubmitFile
	if d.program.file != nil {
		if under = *d.program.file; d.limits() {
			under.Asks.Tier, under.Asks.Limit, under.Runtime, set.Runtime = "", 0, 0, 0
		}
	} else if d.site != nil {
		under = htcondor.PeekSubmitFile(strings.Join(d.site.SubmitCommands, "\n"))
	}
	ask := wholeAsk{Job: d.asks(), nice: set.Nice || under.Nice, preemptible: cmp.Or(d.Preemptible, set.Preemptible, under.Preemptible)}
	// The sizes of Set come after those of the options, and so prevail.
	ask.Size = sizeOr(sizeOr(set.Asks.Size, ask.Size), under.Asks.Size)
	ask.Size.CPUs = max(ask.Size.CPUs, 1)
	for _, f := range []htcondor.SubmitFile{set, under} {
		ask.Group, ask.Tier, ask.Limit = cmp.Or(ask.Group, f.Asks.Group), cmp.Or(ask.Tier, f.Asks.Tier), cmp.Or(ask.Limit, f.Asks.Limit)
		ask.account, ask.runtime, ask.vague = cmp.Or(ask.account, f.AccountingGroup), cmp.Or(ask.runtime, f.Runtime), ask.vague || f.Vague
	}
	return ask
}

// limits reports whether the options give a tier or a walltime.
func (r *Request) limits() bool { return r.Tier != "" || r.Walltime > 0 }

// sizeOr fills in what a size leaves open.
func sizeOr(size, rest pool.Resources) pool.Resources {
	return pool.Resources{CPUs: cmp.Or(size.CPUs, rest.CPUs), MemoryMB: cmp.Or(size.MemoryMB, rest.MemoryMB), GPUs: cmp.Or(size.GPUs, rest.GPUs)}
}

func (d *draft) describe() ([]string, error) {
	var out htcondor.Description
	script := d.program.file == nil
	if script {
		d.describeProgram(&out)
	}
	if err := d.describeStreams(&out); err != nil {
		return nil, err
	}
	if !script && d.limits() {
		out.ForgetLimit()
	}
	out.Ask(d.asks())
	out.Preemptible(d.Preemptible)
	if d.program.file != nil && d.program.file.Vague {
		out.Default("accounting_group", d.account)
	} else {
		out.Text("accounting_group", d.account)
	}
	out.Number("request_disk", d.DiskMB*1024)
	out.Number("priority", d.Priority)
	out.Text("container_image", d.system.Image)
	for _, line := range d.Set {
		if name, _, assigns := strings.Cut(line, "="); !assigns || len(strings.Fields(name)) != 1 {
			return nil, fmt.Errorf("%q is not a submit command of the form NAME=VALUE", line)
		}
		out.Raw(line)
	}
	out.Require(d.conditions()...)
	if script {
		out.Raw(fmt.Sprintf("queue %d", max(d.Count, 1)))
	}
	return out.Lines()
}

func (d *draft) describeProgram(out *htcondor.Description) {
	if d.site != nil {
		for _, line := range d.site.SubmitCommands {
			out.Raw(line)
		}
	}
	d.program.describe(out, d.Command[1:])
}

func (d *draft) conditions() []string {
	conditions := []string{d.system.Requirements}
	if d.Node != "" {
		conditions = append(conditions, htcondor.OnNode(d.Node))
	}
	return slices.DeleteFunc(conditions, func(c string) bool { return c == "" })
}
