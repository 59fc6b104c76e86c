package htcondor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"groupshare/internal/pool"
)

// Amendment is how a job's copy differs from it.
type Amendment struct {
	// Group, Tier and Limit are asked for as at submit: the schedd chooses what is zero.
	Group, Tier string
	Limit       time.Duration
	// Undeclared keeps a run time that the job had set aside from becoming its limit.
	Undeclared bool
	// Preemptible is nil if the job keeps its mark.
	Preemptible *bool
	Resize
	// An accounting group that is one of OldAccounts, or a subgroup, belongs to the group that the job leaves,
	// and becomes NewAccount. Any other stays.
	OldAccounts []string
	NewAccount  string
	// DefaultAccount is for a job that has no accounting group.
	DefaultAccount string
}

// wholeJob is a job's ad, parsed and as condor_q -long prints it.
type wholeJob struct {
	ad   ad
	long string
	// refersTo holds the names, in lower case, that its expressions use.
	refersTo map[string]bool
}

func parseJob(long string) (wholeJob, error) {
	ads := parseAds(long)
	if len(ads) != 1 {
		return wholeJob{}, errors.New("it has left the queue")
	}
	return wholeJob{ad: ads[0], long: long, refersTo: namesIn(ads[0])}, nil
}

func (j wholeJob) held() bool { return j.ad["jobstatus"] == strconv.Itoa(int(Held)) }

func (j wholeJob) number(name string) int {
	n, _ := strconv.Atoi(j.ad[name])
	return n
}

// atLimit reports whether the job is held at its limit: by us, or by HTCondor if allowed_job_duration gave that limit.
func (j wholeJob) atLimit() bool {
	// Where our nodes enforce the limit, the schedd has made the attribute follow it.
	gave := j.gaveLimit("allowedjobduration") || strings.Contains(j.ad["allowedjobduration"], "GsWalltime")
	return j.number("holdreasonsubcode") == limitSubcode || j.number("holdreasoncode") == durationExceeded && gave
}

func (j wholeJob) gaveLimit(name string) bool {
	return j.number(name) > 0 && j.ad[name] == j.ad["gswalltime"]
}

// unrounded returns an attribute as it was given to the schedd, which rounds some sizes up.
func (j wholeJob) unrounded(name string) string { return cmp.Or(j.ad[name+"_raw"], j.ad[name]) }

var lateExpression = regexp.MustCompile(`\$\$\(\[(.*?)\]\)`)

// namesIn returns the attributes that a job's expressions name, also within $$([...]).
func namesIn(job ad) map[string]bool {
	names := map[string]bool{}
	for _, expr := range job {
		for _, late := range lateExpression.FindAllStringSubmatch(expr, -1) {
			expr += " " + strings.ReplaceAll(late[1], `\"`, `"`)
		}
		for name := range references(expr) {
			names[name] = true
		}
	}
	return names
}

// savedWork reports whether the schedd may keep files from an earlier run, which it deletes with the job.
func (j wholeJob) savedWork() bool {
	starts := max(j.number("numjobstarts"), j.number("numshadowstarts"))
	switch {
	case starts == 0 || strings.EqualFold(j.ad["shouldtransferfiles"], `"NO"`):
		return false
	case j.ad["checkpointnumber"] != "", strings.EqualFold(j.ad["whentotransferoutput"], `"ON_EXIT_OR_EVICT"`):
		return true
	}
	// A shadow that dies may not have told the schedd of a checkpoint. One that sees the job's limit has.
	return j.ad["wantftoncheckpoint"] == "true" && (starts > 1 || !j.atLimit())
}

// replaceable says why a copy could not take the job's place now.
func (j wholeJob) replaceable() error {
	if status := Status(j.number("jobstatus")); status != Idle && status != Held || j.number("currenthosts") > 0 {
		return errors.New("it is no longer idle or held")
	}
	if why := j.irreplaceable(); why != "" {
		return errors.New("it cannot be resubmitted: " + why)
	}
	return nil
}

// irreplaceable says why no copy can ever take the job's place, and what to do instead.
func (j wholeJob) irreplaceable() string {
	const again = ". Remove it, and submit it again"
	switch job := j.ad; {
	case j.savedWork():
		return "the work that it has saved would be lost. Let it go on as it is; an admin can extend its limit while it runs"
	case job["dagmanjobid"] != "":
		return "DAGMan (job " + job["dagmanjobid"] + ") would take that for a failure. Change the node's submit file; " +
			"if you then remove this job, a retry or the rescue DAG runs it as changed"
	case job["routedfromjobid"] != "" || job["routedtojobid"] != "":
		return "a job router manages it"
	case job["otherjobremoverequirements"] != "":
		return "other jobs would be removed with it"
	case job["jobuniverse"] != "5" || job["wantparallelscheduling"] == "true":
		return "only vanilla and container jobs that run alone can" + again
	case job["submit_iwd"] != "" || job["stageinstart"] != "" || j.number("holdreasoncode") == spoolingInput:
		return "its files were spooled" + again
	case job["interactivejob"] == "true":
		return "a terminal waits for it" + again
	case job["gsrefusal"] != "" && job["gsrefusal"] != "undefined":
		return "the schedd refused it" + again
	case j.refersTo["procid"] || j.refersTo["clusterid"]:
		return "it uses its own ID, and a copy has another" + again
	}
	return ""
}

// jobCopy is what a copy is submitted with. Its maps hold expressions by their attributes' names.
type jobCopy struct {
	of  wholeJob
	ask Amendment
	// kept is what the copy must have once it is queued, and afterRelease what it gets only when it is idle.
	kept, afterRelease map[string]string
	newAccount         bool
}

func (j wholeJob) copy(ask Amendment) *jobCopy {
	c := &jobCopy{of: j, ask: ask, kept: map[string]string{}, afterRelease: map[string]string{}}
	for line := range strings.Lines(j.long) {
		name, _, found := strings.Cut(line, " = ")
		lower := strings.ToLower(name)
		if base, raw := strings.CutSuffix(lower, "_raw"); !found || raw && j.ad[base] != "" {
			continue
		}
		if !isBookkeeping(name) || isPast(lower) && j.refersTo[lower] {
			c.kept[name] = j.unrounded(lower)
		}
	}
	for pair := range slices.Chunk(ask.pairs(), 2) {
		c.put(pair[0], pair[1])
	}
	if ask.Preemptible != nil {
		c.put("GsPreemptible", strconv.FormatBool(*ask.Preemptible))
	}
	c.moveLimit()
	c.moveAccount()
	c.hold()
	return c
}

// put sets an attribute, however the job spells it, or with no expression leaves it out.
func (c *jobCopy) put(name, expr string) {
	maps.DeleteFunc(c.kept, func(known, _ string) bool { return strings.EqualFold(known, name) })
	if expr != "" {
		c.kept[name] = expr
	}
}

// moveLimit changes the limit also where the job declared it in other words, since HTCondor or the site may enforce those.
func (c *jobCopy) moveLimit() {
	limit := ""
	if c.ask.Limit > 0 {
		limit = strconv.Itoa(int(c.ask.Limit / time.Second))
	}
	for _, name := range []string{"AllowedJobDuration", "MaxRuntime", "BatchRuntime"} {
		if c.of.gaveLimit(strings.ToLower(name)) {
			c.put(name, limit)
		}
	}
}

func (c *jobCopy) moveAccount() {
	job := c.of.ad
	declared := unquote(job["acctgroup"])
	// A job that a3bea89 queued has its tier in front.
	account := cmp.Or(declared, strings.TrimPrefix(unquote(job["accountinggroup"]), unquote(job["gstier"])+"."))
	user := cmp.Or(job["acctgroupuser"], job["owner"])
	moves := slices.ContainsFunc(c.ask.OldAccounts, func(old string) bool {
		return strings.HasPrefix(strings.ToLower(account)+".", strings.ToLower(old)+".")
	})
	switch {
	case moves && declared != "":
		account, c.newAccount = c.ask.NewAccount, true
	case moves:
		account = c.ask.Group
	case declared == "" && (account == "" || account == unquote(user)) && c.ask.DefaultAccount != "":
		account, c.newAccount = c.ask.DefaultAccount, true
		c.put("AcctGroupUser", user)
	default:
		return
	}
	if c.newAccount {
		c.put("AcctGroup", Quote(account))
	}
	c.put("AccountingGroup", Quote(account+"."+unquote(user)))
}

// hold keeps the job's own hold. If it has none, or only for its old limit, the copy is held as by condor_hold,
// which no periodic_release undoes.
func (c *jobCopy) hold() {
	if c.of.held() && !c.of.atLimit() {
		return
	}
	c.put("HoldReason", Quote("It replaces job "+c.of.ad["clusterid"]+"."+c.of.ad["procid"]+", which was edited"))
	c.put("HoldReasonCode", strconv.Itoa(userRequest))
	c.put("HoldReasonSubCode", "")
	if c.of.held() {
		return
	}
	// This hold overwrites what the job's policy knows of its own, and many a periodic_remove takes any job that is held.
	for _, name := range []string{"LastHoldReason", "LastHoldReasonCode", "LastHoldReasonSubCode", "NumHolds", "NumHoldsByReason"} {
		if lower := strings.ToLower(name); c.of.refersTo[lower] {
			c.afterRelease[name] = cmp.Or(c.of.ad[lower], "undefined")
			c.put(name, "")
		}
	}
	if expr := cmp.Or(c.of.ad["periodicremove"], "false"); expr != "false" {
		c.afterRelease["PeriodicRemove"] = expr
		c.put("PeriodicRemove", "")
	}
}

// describe has the attributes override all that condor_submit makes of the commands.
func (c *jobCopy) describe() ([]string, error) {
	job := c.of.ad
	var d Description
	for _, line := range []string{"executable = /bin/true", "skip_filechecks = true", "hold = true"} {
		d.Raw(line)
	}
	// Without these, condor_submit would add attributes that the job lacks, such as an empty Arguments, which hides Args.
	for _, command := range []struct {
		needed bool
		line   string
	}{
		{job["args"] != "", "arguments = old"}, {job["env"] != "", "env = OLD=1"},
		{job["transferin"] == "", "input = file"}, {job["transferout"] == "", "output = file"}, {job["transfererr"] == "", "error = file"},
	} {
		if command.needed {
			d.Raw(command.line)
		}
	}
	d.Text("should_transfer_files", unquote(job["shouldtransferfiles"]))
	d.Text("x509userproxy", unquote(job["x509userproxy"]))
	for _, name := range slices.Sorted(maps.Keys(c.kept)) {
		d.attribute(name, c.kept[name])
	}
	if c.ask.Tier != "" || c.ask.Undeclared {
		d.ForgetLimit()
	}
	d.Ask(pool.Job{Group: c.ask.Group, Tier: c.ask.Tier, Limit: c.ask.Limit})
	d.Raw("queue")
	return d.Lines()
}

// granted returns the group, tier and limit that the schedd gave the copy, if they are what it asked for.
func (c *jobCopy) granted(made wholeJob) (pool.Job, error) {
	got := pool.Job{Group: unquote(made.ad["gsgroup"]), Tier: unquote(made.ad["gstier"]), Limit: time.Duration(made.number("gswalltime")) * time.Second}
	got.Preemptible = made.ad["gspreemptible"] == "true"
	switch {
	case got.Group == "":
		return got, errors.New("the schedd gives it no group, and only a group's jobs have a tier or a walltime: name a group too")
	case c.ask.Tier != "" && !strings.EqualFold(got.Tier, c.ask.Tier), c.ask.Limit != 0 && got.Limit != c.ask.Limit:
		return got, fmt.Errorf("the site's rules give it tier %s and a limit of %.0f seconds instead", got.Tier, got.Limit.Seconds())
	}
	return got, nil
}

// isPast reports whether an attribute counts the job's past in a way that a copy can go on from. It does if the job's
// own policy needs it, as max_retries does. Times are not among them, or the books would have them twice.
func isPast(name string) bool {
	const names = " numjobstarts numjobcompletions numjobmatches jobruncount numrestarts numshadowexceptions numholds numholdsbyreason " +
		"numsystemholds numvacates numvacatesbyreason lastholdreason lastholdreasoncode lastholdreasonsubcode lastremotehost " +
		"exitcode exitsignal exitbysignal exitstatus memoryprovisioned diskprovisioned "
	return strings.Contains(names, " "+name+" ")
}

var fromTheMatch = regexp.MustCompile(`^(MATCH_|MachineAttr\w+\d$)`)

// isBookkeeping reports whether an attribute tells of the job's identity or its past, not of what it asks for.
// The names are exact, since users' own attributes must stay.
func isBookkeeping(name string) bool {
	const names = " clusterid procid globaljobid owner user osuser qdate servertime jobstatus lastjobstatus initialjobstatus enteredcurrentstatus " +
		"gsgroup gstier gswalltime gsundeclared gsatlimit gsevictatlimit totalsubmitprocs currenthosts origmaxhosts jobsetid autoclusterid autoclusterattrs " +
		"releasereason vacatereason vacatereasoncode vacatereasonsubcode lastvacatetime completiondate toe " +
		"numckpts numjobreconnects numshadowstarts numinputtransferstarts numoutputtransferstarts " +
		"lastmatchtime lastrejmatchreason lastrejmatchtime lastrejmatchnegotiator lastjobleaserenewal lastpublicclaimid " +
		"lastremotewallclocktime lastsuspensiontime firstjobmatchdate jobstartdate joblaststartdate shadowbday " +
		"jobcurrentstartdate jobcurrentstartexecutingdate jobcurrentreconnectattempt jobcurrentstarttransferinputdate " +
		"jobcurrentfinishtransferinputdate jobcurrentstarttransferoutputdate jobcurrentfinishtransferoutputdate " +
		"startdprincipal startdipaddr publicclaimid remotehost remoteslotid remotewallclocktime remoteusercpu remotesyscpu " +
		"cumulativeremotesyscpu cumulativeremoteusercpu cumulativeslottime cumulativesuspensiontime cumulativetransfertime " +
		"committedtime committedslottime committedsuspensiontime totalsuspensions initialwaitduration " +
		"activationduration activationexecutionduration activationsetupduration activationteardownduration " +
		"bytessent bytesrecvd blockreads blockreadkbytes blockwrites blockwritekbytes statslifetimestarter " +
		"recentblockreads recentblockreadkbytes recentblockwrites recentblockwritekbytes recentstatslifetimestarter " +
		"cpusprovisioned gpusprovisioned cpususage scratchdirfilecount transferinputfilecounts " +
		"transferinputstats transferoutputstats transferinstarted transferinfinished transferoutstarted transferoutfinished " +
		"jobfactoryid jobmaterializedigestfile jobmaterializeitemsfile jobmaterializestepsize jobmaterializelimit jobmaterializemaxidle " +
		"jobmaterializenextprocid jobmaterializenextrow jobmaterializedate jobmaterializepaused jobmaterializepausereason editedclusterattrs " +
		"x509userproxy x509userproxysubject x509userproxyexpiration x509userproxyemail x509userproxyvoname x509userproxyfirstfqan x509userproxyfqan " +
		"authtokensubject authtokenissuer authtokengroups authtokenscopes authtokenid authtokenproject authenticatedidentity authenticationmethod "
	lower := strings.ToLower(name)
	return isPast(lower) || strings.Contains(names, " "+lower+" ") || fromTheMatch.MatchString(name)
}
