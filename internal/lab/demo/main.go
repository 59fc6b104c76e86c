// Command demo runs groupshare on a real loopback pool, and tells what happens. `make demo` starts it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/atomicfile"
	"groupshare/internal/lab"
)

// visitor is the user that the caller submits as.
const visitor = "visitor"

const siteConfig = `
site.name = "Demo"
site.minimum_share = 0
server.anonymous_read = false
recall.hold = "5s"
tuning = {window = "70s", expiry = "5m", cool_down = "2m"}
recovery = {healthy_for = "20s", notice_delay = "5s"}

[groups.bes]
owners = ["bes-owner@example.org"]
members = ["bes-prod", "` + visitor + `"]
nodes = ["bes[1-3]"]
guarantee = 1
ratio = 67

[groups.juno]
owners = ["juno-owner@example.org"]
members = ["juno-prod"]
nodes = ["juno[1-3]"]
guarantee = 1
ratio = 34

[groups.cms]
owners = ["cms-owner@example.org"]
members = ["cms-prod"]
nodes = ["cms[1-3]"]
guarantee = 1
ratio = 67
`

var groups = []string{"bes", "cms", "juno"}

func main() {
	binary := flag.String("binary", "bin/groupshare", "the groupshare program")
	dir := flag.String("dir", ".demo", "where to write the env file")
	workload := flag.String("workload", "peaks", "peaks, or none to submit nothing")
	flag.Parse()
	if *workload != "peaks" && *workload != "none" {
		fmt.Fprintf(os.Stderr, "demo: %q is no workload: choose peaks or none\n", *workload)
		os.Exit(2)
	}
	if err := run(*binary, *dir, *workload == "peaks", os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

// demo is a running site and the stream that its story goes to.
type demo struct {
	*lab.Site
	out io.Writer
	mu  sync.Mutex
}

func (d *demo) say(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, _ = fmt.Fprintf(d.out, "%s  %s\n", time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...)) // SIGPIPE ends the demo
}

func run(binary, dir string, peaks bool, out io.Writer) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	envFile := filepath.Join(dir, "env")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := os.RemoveAll(envFile); err != nil {
		return err
	}
	spec := lab.SiteSpec{Binary: binary, Site: siteConfig}
	if peaks {
		spec.Site = peaksConfig()
	}
	for _, group := range groups {
		for i := 1; i <= 3; i++ {
			spec.Nodes = append(spec.Nodes, lab.Node{Name: fmt.Sprint(group, i)})
		}
	}
	d := &demo{out: out}
	d.say("Starting HTCondor with nine nodes, the controller and the agents…")
	if d.Site, err = lab.StartSite(ctx, spec); ctx.Err() != nil && err != nil {
		return nil // Ctrl-C is how the demo ends
	} else if err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, os.RemoveAll(envFile), d.Close())
		d.say("The pool is down.")
	}()
	if err := d.welcome(ctx, envFile); err != nil {
		return err
	}

	var story sync.WaitGroup
	story.Go(func() { d.narrate(ctx) })
	if peaks {
		story.Go(func() { d.movePeaks(ctx) })
	}
	story.Wait()
	return nil
}

func (d *demo) welcome(ctx context.Context, envFile string) error {
	owner, err := api.CreateToken.Call(ctx, d.API, api.TokenRequest{Name: "juno-owner", Role: api.Owner, Group: "juno"})
	if err != nil {
		return err
	}
	var env strings.Builder
	for _, pair := range append(d.UserEnv("ap1", visitor), "GROUPSHARE_TOKEN="+d.AdminToken, "GROUPSHARE_CONFIG="+d.ConfigFile,
		"JUNO_OWNER_TOKEN="+owner.Secret, "DEMO_WORK="+d.Work) {
		name, value, _ := strings.Cut(pair, "=")
		fmt.Fprintf(&env, "export %s='%s'\n", name, strings.ReplaceAll(value, "'", `'\''`))
	}
	if err := atomicfile.Write(envFile, []byte(env.String()), 0o600); err != nil {
		return err
	}
	d.say(`Ready. bes, juno and cms own three nodes of four cores each, and each keeps one as its guarantee.

  The dashboard: %s
    To sign in as the admin, paste this token there: %s
    Or as juno's owner, this one:                    %s

  In another terminal you are an admin, and submit as a member of bes:
    . %s
    groupshare status
    cd $DEMO_WORK && groupshare submit --walltime 5m /bin/sleep 60

  After "unset GROUPSHARE_TOKEN" you are only a user, for whom the access point vouches,
  and "groupshare dashboard" prints a link to your own page.

  Ctrl-C stops everything.
`, d.URL, d.AdminToken, owner.Secret, envFile)
	return nil
}

// pause reports whether the demo goes on after a span.
func pause(ctx context.Context, span time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(span):
		return true
	}
}
