package policy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"groupshare/internal/lab"
	"groupshare/internal/pool"
)

const ownAccessPolicy = `
JOB_TRANSFORM_NAMES = $(JOB_TRANSFORM_NAMES) Site
JOB_TRANSFORM_Site @=end
  SET SiteTag "seen"
@end
SUBMIT_REQUIREMENT_NAMES = Small
SUBMIT_REQUIREMENT_Small = RequestCpus < 100
SUBMIT_REQUIREMENT_Small_REASON = "the site refuses that many cores"
EXTENDED_SUBMIT_COMMANDS @=end
  Campaign = "string"
@end
`

func on(node string) string { return `requirements = Machine == "` + node + `"` }

func TestRollOut(t *testing.T) {
	t.Parallel()
	s := barePool(t, lab.Spec{
		Nodes: []lab.Node{{Name: "kept", CPUs: 8}, {Name: "lent", CPUs: 8}, {Name: "other", CPUs: 8}},
		Config: map[lab.Role]string{
			lab.Execute: "START = TARGET.Unwanted =!= true\nIS_OWNER = START =?= false",
			lab.Access:  ownAccessPolicy,
		},
	})
	running := s.submit("dan", on("kept"))
	queuedByOwner := s.submit("alice", "accounting_group = bes", "hold = true", on("kept"))
	queuedByOther := s.submit("dan", "hold = true", `requirements = Machine != "other"`)
	s.await("the job to run", func() error { return s.Host("kept").Signal("sleep", 0) })
	process := s.Host("kept").PIDs("sleep")[0]

	// A schedd starts a new cron job only when it starts itself. Its running jobs wait for it.
	s.install(groups)
	for _, h := range s.Hosts {
		must(t, h.Reconfig())
	}
	s.admin("condor_restart", "-fast", "-daemon", "schedd")
	s.await("the access agent to start", func() error {
		_, err := os.Stat(filepath.Join(agentDir(s.Host("ap1")), "pipe"))
		return err
	})
	s.await("the schedd to be back", func() error {
		_, err := s.Jobs(t.Context(), "true", "ProcId")
		return err
	})
	s.publish(groups)
	s.directAll(map[string]pool.Directive{"kept": reserved("bes"), "lent": shared("bes")})
	s.admin("condor_release", "-all")

	enrolled := s.submit("bob", "Campaign = spring", on("other"))
	notEnrolled := s.submit("dan", on("other"))
	unwanted := s.submit("alice", "+Unwanted = true")
	intruders := []string{s.submit("dan", on("kept"))}
	for _, account := range []string{".bes.x", "..bes"} {
		intruders = append(intruders, s.submit("dan", `+AccountingGroup = "`+account+`"`, on("kept")))
	}
	s.refuse("alice", []string{"request_cpus = 100"}, "the site refuses that many cores")
	s.awaitPlaces(queuedByOwner, "kept")
	s.awaitPlaces(queuedByOther, "lent")
	s.awaitJobs(enrolled, []string{"other juno seen spring"}, where, "GsGroup", "SiteTag", "Campaign")
	s.awaitJobs(notEnrolled, []string{"other undefined undefined"}, where, "GsGroup", "AccountingGroup")
	s.awaitRejected(append(intruders, unwanted)...)

	leftOver := s.submit("dan", "hold = true")
	s.install(enforcing + groups)
	for _, node := range []string{"kept", "lent", "other"} {
		must(t, s.Host(node).Reconfig())
		s.awaitSlots(node, `DynamicSlot =?= true || !regexp("AccountingGroup", unparse(GsAdmits))`)
	}
	s.publish(enforcing + groups)
	s.admin("condor_release", "-constraint", leftOver)
	s.awaitRejected(leftOver, s.submit("bob", on("other")))

	// An admin can give such a job a group.
	s.admin("condor_qedit", "-constraint", leftOver, `GsGroup="juno"`, `GsTier="short"`, "GsWalltime=3600", `GsAtLimit="hold"`)
	s.awaitPlaces(leftOver, "lent")
	s.awaitPlaces(running, "kept")
	if !slices.Contains(s.Host("kept").PIDs("sleep"), process) {
		t.Error("the job that ran before the roll-out was stopped")
	}
}

func TestDrainingAdmitsNoGuest(t *testing.T) {
	t.Parallel()
	s := startSite(t, groups, lab.Spec{
		Nodes:  []lab.Node{{Name: "n1"}, {Name: "static1", CPUs: 3, Static: true}},
		Config: map[lab.Role]string{lab.Execute: "MAXJOBRETIREMENTTIME = 3600"},
	})
	nodes := []string{"n1", "static1"}
	s.directAll(map[string]pool.Directive{"n1": reserved("bes"), "static1": reserved("bes")})
	before := s.submit("alice", `requirements = Machine == "$(node)"`, "queue node in ("+strings.Join(nodes, ",")+")")
	s.awaitPlaces(before, nodes...)
	for _, node := range nodes {
		// A drain takes back a claim whose job does not execute yet.
		s.await("the job on "+node+" to execute", func() error { return s.Host(node).Signal("sleep", 0) })
		address, err := s.Slots(t.Context(), `Machine == "`+node+`"`, "MyAddress")
		must(t, err)
		s.admin("condor_drain", "-graceful", "-start", "true", address[0][0])
	}
	for _, node := range nodes {
		s.awaitSlots(node, "Draining")
	}

	guest := s.submit("bob")
	s.awaitPlaces(s.submit("alice", on("n1")), "n1")
	s.awaitRejected(guest)
	// The site's retirement time still protects the jobs that ran.
	s.awaitJobs(before, []string{"n1 1", "static1 1"}, where, "NumShadowStarts")
}
