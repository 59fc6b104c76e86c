package htcondor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"groupshare/internal/pool"
)

// Resubmit replaces an idle or held job with a copy that asks for another group, tier or limit, and so passes
// the schedd's checks again. The copy is held if the job was. Of ask's size, only the memory is used, if set.
//
// Whatever fails, the work is never lost and never runs twice: the copy is held until the job is gone.
func (t *Tools) Resubmit(ctx context.Context, schedd Schedd, id JobID, ask pool.Job) (JobID, error) {
	c := queue(schedd, "-long", "-constraint", id.constraint())
	long, err := t.Run(ctx, nil, c.tool, c.args...)
	if err != nil {
		return JobID{}, err
	}
	ads := parseAds(string(long))
	if len(ads) != 1 {
		return JobID{}, errors.New("it has left the queue")
	}
	lines, err := copyOf(string(long), ads[0], ask)
	if err != nil {
		return JobID{}, err
	}

	// An interrupt from here on could leave two jobs: the schedd has the copy before condor_submit ends.
	ctx = context.WithoutCancel(ctx)
	clusters, err := t.Submit(ctx, schedd, Submission{Lines: lines})
	if err != nil {
		return JobID{}, err
	}
	made := JobID{Cluster: clusters[0].ID}
	unchanged := id.constraint() + " && JobStatus == " + ads[0]["jobstatus"]
	if _, err := t.Run(ctx, nil, string(Remove), append(schedd.args(), "-reason", "replaced by "+made.String(), "-constraint", unchanged)...); err != nil {
		return JobID{}, t.withdraw(ctx, schedd, id, made, err)
	}
	if ads[0]["jobstatus"] == "1" {
		if _, err := t.Act(ctx, schedd, Release, made); err != nil {
			return made, fmt.Errorf("it is now job %v, which is held: release that (%w)", made, err)
		}
	}
	return made, nil
}

// withdraw removes the copy of a job whose removal failed, but only if the job is seen to be still there.
func (t *Tools) withdraw(ctx context.Context, schedd Schedd, id, made JobID, cause error) error {
	jobs, err := t.Jobs(ctx, schedd, Selection{IDs: []JobID{id}}, "state")
	if err == nil && len(jobs) == 1 && jobs[0].Status != Removed {
		if _, err := t.Act(ctx, schedd, Remove, made); err == nil {
			return fmt.Errorf("it is unchanged, since it has just started or could not be removed (%w)", cause)
		}
	}
	return fmt.Errorf("its held copy %v is left: release that if the job has gone without running, or else remove it (%w)", made, cause)
}

// copyOf makes a description from a job's ad, given as text and parsed.
func copyOf(long string, job ad, ask pool.Job) ([]string, error) {
	if err := copyable(long, job); err != nil {
		return nil, err
	}
	var d Description
	// The attributes below override all that condor_submit makes of these, and nothing is opened or truncated.
	for _, line := range []string{"executable = /bin/true", "skip_filechecks = true", "hold = true"} {
		d.Raw(line)
	}
	d.Text("x509userproxy", unquote(job["x509userproxy"]))
	// What condor_submit leaves out of an ad when it is the usual, but would put into this one.
	for _, usual := range [][2]string{{"TransferIn", "true"}, {"TransferOut", "true"}, {"TransferErr", "true"}, {"Environment", "undefined"}} {
		d.attribute(usual[0], usual[1])
	}
	otherGroup := ask.Group != unquote(job["gsgroup"])
	for line := range strings.Lines(long) {
		name, expr, found := strings.Cut(strings.TrimSuffix(line, "\n"), " = ")
		lower := strings.ToLower(name)
		if !found || isBookkeeping(lower) || otherGroup && (lower == "accountinggroup" || strings.HasPrefix(lower, "acctgroup")) {
			continue
		}
		if lower == "requestmemory" && ask.Size.MemoryMB > 0 {
			expr = fmt.Sprint(ask.Size.MemoryMB)
		}
		d.attribute(name, expr)
	}
	ask.Size = pool.Resources{}
	d.Ask(ask)
	d.Raw("queue")
	return d.Lines()
}

func copyable(long string, job ad) error {
	refuse := func(why string) error { return errors.New("it cannot be resubmitted: " + why) }
	switch {
	case job["dagmanjobid"] != "":
		return refuse("DAGMan (job " + job["dagmanjobid"] + ") would take that for a failure. Change the node's submit file; " +
			"if you then remove this job, a retry or the rescue DAG runs it as changed")
	case job["routedfromjobid"] != "" || job["routedtojobid"] != "":
		return refuse("a job router manages it")
	case job["jobuniverse"] != "5":
		return refuse("only vanilla and container jobs can. Remove it, and submit it again")
	case job["submit_iwd"] != "":
		return refuse("its files were spooled. Remove it, and submit it again")
	case job["gsrefusal"] != "":
		return refuse("the schedd refused it. Remove it, and submit it again")
	case usesOwnID(long):
		return refuse("it uses its own ID when it starts, and a copy has another. Remove it, and submit it again")
	case job["jobstatus"] != "1" && job["jobstatus"] != "5":
		return errors.New("it is no longer idle or held")
	}
	return nil
}

// usesOwnID looks for ProcId and ClusterId within $$([...]).
func usesOwnID(long string) bool {
	for _, late := range strings.Split(long, "$$([")[1:] {
		expr, _, _ := strings.Cut(late, "])")
		for name := range references(expr) {
			if name == "procid" || name == "clusterid" {
				return true
			}
		}
	}
	return false
}

// isBookkeeping reports whether an attribute tells of the job's identity or its past, not of what it asks for.
// The list is of exact names where it can be, since users' own attributes must stay.
func isBookkeeping(name string) bool {
	const exact = " clusterid procid globaljobid owner user osuser qdate servertime jobstatus lastjobstatus enteredcurrentstatus " +
		"gsgroup gstier gswalltime gsatlimit totalsubmitprocs currenthosts origmaxhosts jobruncount jobsubmitmethod jobsetid " +
		"holdreason holdreasoncode holdreasonsubcode releasereason lastholdreason lastholdreasoncode lastholdreasonsubcode " +
		"vacatereason vacatereasoncode vacatereasonsubcode lastvacatetime completiondate exitcode exitsignal exitbysignal exitstatus toe " +
		"numckpts numckpts_raw numjobcompletions numjobmatches numjobreconnects numjobstarts numrestarts numshadowexceptions " +
		"numshadowstarts numsystemholds numholds numholdsbyreason numvacates numvacatesbyreason numinputtransferstarts numoutputtransferstarts " +
		"lastmatchtime lastjobleaserenewal lastpublicclaimid lastremotehost lastremotewallclocktime lastsuspensiontime firstjobmatchdate " +
		"jobstartdate joblaststartdate shadowbday startdprincipal startdipaddr publicclaimid remotehost remoteslotid " +
		"remotewallclocktime remoteusercpu remotesyscpu totalsuspensions bytessent bytesrecvd initialwaitduration " +
		"cpusprovisioned memoryprovisioned diskprovisioned gpusprovisioned cpususage scratchdirfilecount " +
		"transferinputstats transferoutputstats transferinstarted transferinfinished transferoutstarted transferoutfinished "
	if strings.Contains(exact, " "+name+" ") {
		return true
	}
	for _, prefix := range []string{
		"machineattr", "match_", "autocluster", "lastrejmatch", "jobcurrent", "jobmaterialize", "jobfactory", "cumulative", "committed",
		"activation", "blockread", "blockwrite", "recentblock", "x509userproxy", "authtoken", "authenticat",
	} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}
