package policy

import (
	"path/filepath"
	"strings"
	"testing"

	"groupshare/internal/lab"
)

const pilotRules = enforcing + groups + `
[groups.cms]
[[jobs.rules]]
accounts = ["grid???", "ROUTER"]
token_issuer = "https://cms-auth.example.org/*"
group = "cms"
[[jobs.rules]]
accounts = ["pilot", "ROUTER"]
acct_group = "neutrino.*"
group = "juno"
tier = "veryshort"
[[jobs.rules]]
accounts = ["ROUTER"]
vo = "BES*"
group = "bes"
[[jobs.rules]]
accounts = ["ann"]
`

// route does what HTCondor-CE's does: it copies jobs from the CE's schedd to the site's, and sets their attributes.
const route = `
DAEMON_LIST = $(DAEMON_LIST) JOB_ROUTER
JOB_ROUTER_NAME = router
JOB_ROUTER_POLLING_PERIOD = 1
JOB_ROUTER_SCHEDD2_NAME = ap1@lab
JOB_ROUTER_SCHEDD2_POOL = $(COLLECTOR_HOST)
JOB_ROUTER_SCHEDD2_JOB_QUEUE_LOG = $(LOCAL_DIR)/../ap1/spool/job_queue.log
JOB_ROUTER_ROUTE_NAMES = Site
JOB_ROUTER_ROUTE_Site @=end
  UNIVERSE vanilla
  REQUIREMENTS WantRoute =?= true
  COPY Issuer orig_AuthTokenIssuer
  COPY Subgroup AcctGroup
  if defined MY.maxWallTime
    EVALSET BatchRuntime maxWallTime * 60
  endif
  SET Requirements true
@end
`

// proxyOf makes a proxy certificate with a VO's attributes, and returns the submit command that names it.
func (s *site) proxyOf(vo string) string {
	proxy := filepath.Join(s.Work, vo+".proxy")
	cert, key := proxy+".cert", proxy+".key"
	_, err := s.Run(s.t.Context(), lab.Admin, "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=pilot", "-keyout", key, "-out", cert)
	must(s.t, err)
	_, err = s.Run(s.t.Context(), lab.Admin, "voms-proxy-fake", "-quiet", "-rfc", "-cert", cert, "-key", key, "-hostcert", cert, "-hostkey", key,
		"-certdir", s.Work, "-voms", vo, "-uri", "lab:1", "-fqan", "/"+vo, "-out", proxy)
	must(s.t, err)
	// The tool leaves a self-signed certificate out of the chain, where HTCondor looks for the owner.
	_, err = s.Run(s.t.Context(), lab.Admin, "/bin/sh", "-c", `cat "$0" >>"$1"`, cert, proxy)
	must(s.t, err)
	return "x509userproxy = " + proxy
}

func TestRoutedJobs(t *testing.T) {
	t.Parallel()
	s := newPool(t, lab.Spec{Schedds: []string{"ap1", "ce"}, Nodes: []lab.Node{{Name: "n1"}}})
	// A router that is not root takes only the jobs of its own account.
	account, err := s.Run(t.Context(), lab.Admin, "id", "-un")
	must(t, err)
	account = strings.TrimSpace(account)
	config := strings.ReplaceAll(pilotRules, "ROUTER", account)
	s.install(config)
	must(t, s.Host("ce").Configure("90-groupshare", route))
	must(t, s.Host("ap1").Configure("50-voms", "USE_VOMS_ATTRIBUTES = true"))
	must(t, s.Start(t.Context()))
	s.publish(config)
	s.direct("n1", shared("bes"))

	for _, lines := range [][]string{
		{`+Issuer = "https://cms-auth.example.org/token"`, "+maxWallTime = 2880"},
		{`+Subgroup = "neutrino.prod"`, "+MaxRuntime = 20000"},
		{`+Subgroup = "neutrino.test"`},
		{s.proxyOf("bes.example.org"), "+maxWallTime = 10"},
	} {
		_, err := s.Host("ce").Submit(t.Context(), account, description(append(lines, "+WantRoute = true", "requirements = false")))
		must(t, err)
	}
	s.awaitJobs("RoutedFromJobId =!= undefined", []string{"cms short 172800 n1", "juno short 20000 n1", "juno veryshort 10800 n1", "bes veryshort 600 n1"},
		"GsGroup", "GsTier", "GsWalltime", where)

	s.trySubmissions(t, map[string]submission{
		"the attributes without the account": {"dan", `+orig_AuthTokenIssuer = "https://cms-auth.example.org/token"`, "refused: dan is in no group"},
		"the account without the attributes": {"grid003", `+orig_AuthTokenIssuer = "https://cms-auth.example.org.test/"`, "refused: grid003 is in no group"},
		"both":                               {"grid003", `+orig_AuthTokenIssuer = "https://cms-auth.example.org/"`, "cms short 0 undefined"},
		"another VO":                         {account, s.proxyOf("atlas"), "refused: " + account + " is in no group"},
		"another group than the rule's":      {"pilot", `+AcctGroup = "neutrino.a"; GsGroup = bes`, "refused: The groups of pilot are: juno."},
		"a rule for the limit alone":         {"ann", "+MaxRuntime = 600; GsWalltime = 1d; GsTier = short", "bes veryshort 600 undefined"},
		"no rule for the limit":              {"alice", "+MaxRuntime = 600; GsWalltime = 1d", "bes short 86400 undefined"},
	})
}
