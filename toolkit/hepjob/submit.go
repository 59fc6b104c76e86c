package hepjob

import (
	"cmp"
	"context"
	"math"
	"strings"

	"groupshare/internal/htcondor"
	"groupshare/toolkit"
	"groupshare/toolkit/jobsite"
)

func groupFlag() flag {
	return flag{names: "-g --group", takes: one, value: "GROUP", help: "the group"}
}

func memoryFlag() flag {
	return flag{names: "-mem -m --memory", takes: one, value: "MB", help: "the memory of each job"}
}

func walltimeFlag() flag {
	return flag{names: "-wt --walltime", takes: one, value: "CLASS", help: "the walltime class; see hep_clus --walltime"}
}

func submitFlags() []flag {
	const slurm = "this site runs HTCondor, not Slurm"
	const files = "use groupshare submit --set 'transfer_input_files = ...', or a submit file"
	return []flag{
		groupFlag(), walltimeFlag(), memoryFlag(),
		{names: "-os", takes: one, value: "NAME", help: "the operating system"},
		{names: "-n", takes: one, value: "N", help: "the number of jobs, numbered from 0 as %{ProcId}"},
		{names: "-np -cpu", takes: one, value: "N", help: "the cores of each job"},
		{names: "-gpu", takes: one, value: "N", help: "the GPUs of each job"},
		{names: "-prio", takes: one, value: "N", help: "the order among your own jobs: higher goes first"},
		{names: "-argu", takes: several, value: "WORD...", help: "the script's arguments; quote them as one if any begins with -"},
		{names: "-o", takes: one, value: "PATH", help: "a file or directory for standard output"},
		{names: "-e", takes: one, value: "PATH", help: "a file or directory for standard error"},
		{names: "-wn", takes: one, value: "NODE", help: "run only on this node"},
		{names: "-u", takes: one, value: "vanilla", help: "the universe; no other is supported"},
		{names: "-quiet", help: "print nothing on success"},
		{names: "-p", refusal: "jobs go to this machine's pool"},
		{names: "-site", refusal: "jobs run at this site"},
		{names: "-part", refusal: slurm},
		{names: "-slurm", refusal: slurm},
		{names: "-dir", refusal: "jobs run from the directory that they are submitted in, so cd there first"},
		{names: "-t", refusal: "for a walltime, use -wt"},
		{names: "-jf", refusal: "submit a submit file with groupshare submit"},
		{names: "-tf", refusal: files},
	}
}

func (l line) memory() (int, error) {
	if !l.has("-mem") {
		return 0, nil
	}
	mb, err := htcondor.ParseMegabytes(l.text("-mem"))
	if err != nil {
		return 0, usagef("-mem: %w", err)
	}
	return mb, nil
}

// request reads all of hep_sub's flags but the walltime class.
func (l line) request() (toolkit.Request, error) {
	switch {
	case len(l.words) == 0 && l.has("-argu"):
		return toolkit.Request{}, usagef("name the script: put it before -argu, which takes every word up to the next flag")
	case len(l.words) == 0:
		return toolkit.Request{}, usagef("name the script")
	case len(l.words) > 1:
		return toolkit.Request{}, usagef("there is one script, %s; put its arguments, such as %q, after -argu", l.words[0], l.words[1])
	case l.has("-u") && !strings.EqualFold(l.text("-u"), "vanilla"):
		return toolkit.Request{}, usagef("-u %s is not supported here: the only universe is vanilla", l.text("-u"))
	}
	r := toolkit.Request{
		Command: append([]string{l.words[0]}, strings.Fields(strings.Join(l.values["-argu"], " "))...), Shell: true,
		Group: l.text("-g"), OS: l.text("-os"), Node: l.text("-wn"), Output: l.text("-o"), Error: l.text("-e"),
	}
	var err error
	if r.MemoryMB, err = l.memory(); err != nil {
		return r, err
	}
	for _, f := range []struct {
		flag  string
		into  *int
		least int
	}{{"-n", &r.Count, 1}, {"-np", &r.CPUs, 1}, {"-gpu", &r.GPUs, 0}, {"-prio", &r.Priority, math.MinInt32}} {
		if *f.into, err = l.number(f.flag, f.least); err != nil {
			return r, err
		}
	}
	return r, nil
}

func (s *Session) submit(ctx context.Context, l line) error {
	r, err := l.request()
	if err != nil {
		return err
	}
	if r.Tier, r.Walltime, err = s.walltime(cmp.Or(l.text("-wt"), jobsite.DefaultHepClass)); err != nil {
		return err
	}
	if r.Group == "" {
		groups, _ := s.Client.Groups(false)
		if len(groups) == 0 && !l.has("-wt") {
			// The site's default class is not for a user whom the roll-out has not reached.
			r.Tier, r.Walltime = "", 0
		} else if site, err := s.Client.Site(); err == nil && len(groups) > 0 && site.AccountFor(groups[0], "") != "" {
			// HepJob's users name no accounting group, yet the site's quota must hold for them.
			r.Group = groups[0]
		}
	}
	submission, err := s.Client.Prepare(r)
	if err != nil {
		return err
	}
	clusters, err := s.Client.Submit(ctx, submission)
	if l.has("-quiet") {
		return err
	}
	for _, c := range clusters {
		s.printf("%d job(s) submitted to cluster %d\n", c.Jobs, c.ID)
	}
	return err
}
