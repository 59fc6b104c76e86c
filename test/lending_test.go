package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/api"
	"groupshare/internal/lab"
	"groupshare/internal/lab/mailbox"
)

// lendingSite is a site with a mail server, on which juno owns nothing and queues.
// Each other group owns the nodes whose names begin with its own.
type lendingSite struct {
	site
	mail *mailbox.Server
}

func startLendingSite(t *testing.T, nodes []lab.Node, groups ...string) lendingSite {
	mail := mailbox.Start(t)
	// A higher ratio needs 3 s of evidence.
	config := mail.Config() + `
[[tiers]]
name = "veryshort"
limit = "20s"
[[tiers]]
name = "short"
limit = "1h"
[[tiers]]
name = "long"
[site]
minimum_share = 0
[server]
schedule = "@every 1s"
[tuning]
window = "7s"
[groups.juno]
members = ["jo"]
`
	for _, group := range groups {
		name, settings, _ := strings.Cut(group, "\n")
		config += fmt.Sprintf("[groups.%s]\nnodes = ['%[1]s*']\nowners = [%q]\n%s\n", name, mailbox.Address(name), settings)
	}
	return lendingSite{startSite(t, lab.SiteSpec{Spec: lab.Spec{Nodes: nodes}, Site: config}), mail}
}

func (s lendingSite) story(t *testing.T, name string, tell func(s lendingSite)) {
	t.Run(name, func(t *testing.T) { tell(lendingSite{s.in(t), s.mail}) })
}

// owner returns a function that runs groupshare as an owner of a group, and gives all that it printed.
func (s lendingSite) owner(group string) func(args ...string) (string, error) {
	token := s.token(fmt.Sprint(group, "-owner-", len(ask(s.site, api.ListTokens, api.None{}))), api.Owner, group)
	return func(args ...string) (string, error) {
		cmd := s.UserCommand(s.t.Context(), "owner", "groupshare", args...)
		cmd.Env = append(cmd.Env, "GROUPSHARE_TOKEN="+token)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
}

// says checks the output of an owner's command, and whether it succeeded.
func (s lendingSite) says(succeeds bool, pattern string) func(string, error) {
	return func(out string, err error) {
		s.t.Helper()
		if (err == nil) != succeeds || !regexp.MustCompile(pattern).MatchString(out) {
			s.t.Fatalf("want success=%t and %q; got %v:\n%s", succeeds, pattern, err, out)
		}
	}
}

// proposed waits for a group's proposal to come by mail, and returns its id and its link.
func (s lendingSite) proposed(group string) (id, link string) {
	s.t.Helper()
	body := s.mail.Await(mailbox.Address(group), group+": lend ").Body
	found := regexp.MustCompile(`(?s)(http\S+/decide/\w+).*groupshare approve (\d+)`).FindStringSubmatch(body)
	if found == nil || !strings.Contains(body, "juno") {
		s.t.Fatalf("the mail lacks the link, the command or who waited:\n%s", body)
	}
	return found[2], found[1]
}

func (s lendingSite) awaitGuestsOn(node string) {
	s.t.Helper()
	s.await("a guest on "+node, func() error {
		slots, err := s.Slots(s.t.Context(), fmt.Sprintf(`Machine == %q && Activity == "Busy"`, node), "GsGroup")
		return errors.Join(err, differs([][]string{{"juno"}}, slots))
	})
}

// keptFromGuests checks that a node is reserved and empty.
func (s lendingSite) keptFromGuests(node string) {
	s.t.Helper()
	rows, err := s.Slots(s.t.Context(), fmt.Sprintf("Machine == %q", node), "GsMode", "State")
	check(s.t, err)
	if diff := cmp.Diff([][]string{{"reserved", "Unclaimed"}}, rows); diff != "" {
		s.t.Fatalf("%s: %s", node, diff)
	}
}

func TestLending(t *testing.T) {
	t.Parallel()
	const idle = "guarantee = 0\nratio = 0"
	s := startLendingSite(t, nodesNamed(1, "yes1", "yes2", "no1", "silent1", "auto1", "campaign1"),
		"yes\nguarantee = ['yes1']\nratio = 0\nmembers = ['yan']", "no\n"+idle, "auto\n"+idle,
		"silent\nguarantee = 1\nratio = 0", "campaign\nguarantee = 0\nratio = 100")
	s.says(true, `auto +0 +100 +0 to 100`)(s.owner("auto")("auto", "auto", "--min", "0", "--max", "100"))
	s.submit("jo", "arguments = 3000\nrequirements = Machine != \"campaign1\"\nqueue 20")

	s.story(t, "standing approval", func(s lendingSite) {
		s.mail.Await(mailbox.Address("auto"), "ratio from 0% to 100% under the standing approval")
		s.awaitGuestsOn("auto1")
		if asked := ask(s.site, api.ListProposals, api.ProposalQuery{Group: "auto", All: true}); len(asked) > 0 {
			s.t.Errorf("the owner was asked: %+v", asked)
		}
		s.says(true, `auto +100 +100 +- `)(s.owner("auto")("auto", "auto", "--revoke"))
	})
	s.story(t, "rejection", lendingRejection)
	s.story(t, "approval", lendingApproval)
	s.story(t, "expiry", lendingExpiry)
	s.story(t, "filler", lendingFiller)
	s.story(t, "planned return", lendingReturn)
	s.story(t, "refusals hold", func(s lendingSite) {
		s.keptFromGuests("no1")
		s.keptFromGuests("silent1")
		if asked := s.mail.Find(mailbox.Address("no"), "lend"); len(asked) != 1 {
			s.t.Errorf("%d proposals came, despite the cool-down", len(asked))
		}
	})
}

func lendingApproval(s lendingSite) {
	id, link := s.proposed("yes")
	page, err := http.Get(link)
	check(s.t, err)
	defer page.Body.Close()
	if text, err := io.ReadAll(page.Body); err != nil || page.StatusCode != http.StatusOK || !strings.Contains(string(text), "yes2") {
		s.t.Errorf("the link's page: %s, %v\n%s", page.Status, err, text)
	}
	s.says(true, id+` +yes +open +0 +50 (?s).*lends\s1\smore\score\s\(on\syes2\)`)(s.owner("yes")("proposals"))
	// Guests have started elsewhere by now, so the negotiator has passed this node over.
	s.keptFromGuests("yes2")

	byLink := api.LinkApproval{Secret: path.Base(link)}
	approved, err := api.ApproveByLink.Call(s.t.Context(), s.Connect(""), byLink)
	check(s.t, err)
	if d := approved.Decision; d.Who != mailbox.Address("yes") || d.Override || d.Ratio != 50 {
		s.t.Errorf("the decision is %+v", d)
	}
	s.awaitGuestsOn("yes2")
	s.keptFromGuests("yes1")
	if _, err := api.ApproveByLink.Call(s.t.Context(), s.Connect(""), byLink); api.StatusOf(err) != http.StatusNotFound {
		s.t.Errorf("the link's second use: %v", err)
	}
	s.says(false, "already approved by")(s.owner("yes")("reject", id, "--why", "too late"))
}

func lendingRejection(s lendingSite) {
	id, _ := s.proposed("no")
	s.says(false, "only an owner of no")(s.owner("yes")("approve", id))
	s.says(true, id+` +no +rejected`)(s.owner("no")("reject", id, "--why", "data taking <b>soon</b>"))
	if body := s.mail.Await(mailbox.Address("no"), "rejected").Body; !strings.Contains(body, "data taking <b>soon</b>") {
		s.t.Errorf("the mail lacks the reason:\n%s", body)
	}
}

func lendingExpiry(s lendingSite) {
	check(s.t, s.Reload(s.t.Context(), "groups.silent.guarantee = 0\ntuning.expiry = '2s'"))
	id, link := s.proposed("silent")
	s.mail.Await(mailbox.Address("silent"), "proposal "+id+" expired, the ratio stays at 0%")
	check(s.t, s.Reload(s.t.Context(), "tuning.expiry = '1h'"))
	s.says(false, "proposal "+id+" expired at")(s.owner("silent")("approve", id))
	if _, err := api.ApproveByLink.Call(s.t.Context(), s.Connect(""), api.LinkApproval{Secret: path.Base(link)}); api.StatusOf(err) != http.StatusNotFound {
		s.t.Errorf("the expired link: %v", err)
	}
}

func lendingFiller(s lendingSite) {
	owner := s.owner("yes")
	s.says(true, `yes +50 +50 +- +true`)(owner("filler", "yes", "on"))
	cluster := s.submit("jo", "GsTier = veryshort\narguments = 0\nrequirements = Machine == \"yes1\"\nqueue")
	// Longer guests wait all the while, and one of them would keep the node.
	s.awaitFinished(cluster, 1)
	s.submit("yan", "arguments = 3000\nrequirements = Machine == \"yes1\"\nqueue 2")
	s.await("filler to end while the owner has work waiting", func() error {
		if d := ask(s.site, api.GetNode, api.NodeName{Node: "yes1"}).Directive; d.GuestWalltime != 0 {
			return fmt.Errorf("the directive is %+v", d)
		}
		return nil
	})
}

func lendingReturn(s lendingSite) {
	s.says(true, "the earliest safe time is")(s.owner("auto")("reserve", "auto", "--from", "+10m", "--until", "+1d"))

	const onNode = "requirements = Machine == \"campaign1\"\n"
	brief := s.submit("jo", onNode+"GsTier = veryshort\narguments = 1\nqueue 200")
	s.awaitGuestsOn("campaign1")
	owner := s.owner("campaign")
	out, err := owner("reserve", "campaign", "--from", "+45s", "--until", "+1h", "--nodes", "1", "--format", "json")
	var planned []api.PlannedReturn
	if err != nil || json.Unmarshal([]byte(out), &planned) != nil {
		s.t.Fatalf("want a return and no warning; got %v:\n%s", err, out)
	}
	from, id := planned[0].From, fmt.Sprint(planned[0].ID)
	check(s.t, s.AwaitDirectives(s.t.Context()))
	told := time.Now()
	tooLong := s.submit("jo", onNode+"arguments = 3000\nqueue")
	s.says(true, id+` +campaign .* campaign1`)(owner("reserve", "--list"))

	s.await("the return to begin", func() error {
		if node := ask(s.site, api.GetNode, api.NodeName{Node: "campaign1"}); node.Role != "returned" || !node.Follows {
			return fmt.Errorf("the node is %s", node.Reason)
		}
		return nil
	})
	s.keptFromGuests("campaign1")
	s.checkGuestsLeftInTime(brief, told, from)

	_, err = s.Run(s.t.Context(), "jo", "condor_rm", brief)
	check(s.t, err)
	s.says(false, "only an owner of campaign")(s.owner("no")("reserve", "--cancel", id))
	s.says(true, "cancelled")(owner("reserve", "campaign", "--cancel", id))
	s.await("the long guest to start once the return is cancelled", func() error {
		jobs, err := s.Jobs(s.t.Context(), "ClusterId == "+tooLong, "JobStatus")
		return errors.Join(err, differs([][]string{{"2"}}, jobs))
	})
}

// checkGuestsLeftInTime wants the node to have gone on taking guests after it was told, and all to have finished.
func (s lendingSite) checkGuestsLeftInTime(cluster string, told, from time.Time) {
	rows, err := s.History(s.t.Context(), "ClusterId == "+cluster, "JobCurrentStartDate", "CompletionDate", "NumJobStarts", "ExitCode")
	check(s.t, err)
	afterwards := 0
	for _, row := range rows {
		start, _ := strconv.ParseInt(row[0], 10, 64)
		if end, _ := strconv.ParseInt(row[1], 10, 64); end == 0 || end > from.Unix() || row[2] != "1" || row[3] != "0" {
			s.t.Errorf("a guest's start, end, starts and status are %v; the return began at %d", row, from.Unix())
		}
		if start >= told.Unix() {
			afterwards++
		}
	}
	if afterwards == 0 {
		s.t.Errorf("none of %d guests started after the return was planned", len(rows))
	}
	stopped, err := s.Jobs(s.t.Context(), "(NumJobStarts > 0 || JobStatus != 1) && ClusterId == "+cluster, "ProcId", "JobStatus")
	if err != nil || len(stopped) > 0 {
		s.t.Errorf("guests were stopped or still run: %v, %v", stopped, err)
	}
}
