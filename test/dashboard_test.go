package test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"groupshare/internal/lab"
	"groupshare/internal/lab/browser"
)

var dashboardScreenshots = flag.String("screenshots", "", "write pictures of the demo's pages to this `directory`")

// dashboardDemo is `make demo WORKLOAD=none`.
type dashboardDemo struct {
	t       *testing.T
	envFile string
}

func startDashboardDemo(t *testing.T) dashboardDemo {
	dir := t.TempDir()
	cmd := exec.Command(demoProgram(t), "-binary", binary, "-dir", dir, "-workload", "none")
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	process, err := lab.StartProcess(cmd, syscall.SIGTERM)
	check(t, err)
	t.Cleanup(func() {
		_ = process.Signal(syscall.SIGTERM) // it may have failed already, and has then said why
		<-process.Done
	})
	d := dashboardDemo{t, filepath.Join(dir, "env")}
	check(t, lab.Wait(t.Context(), "the demo", func() error {
		_, err := os.Stat(d.envFile)
		return err
	}))
	return d
}

// shell runs a command line as the demo's visitor does, and returns its output.
func (d dashboardDemo) shell(line string) string {
	d.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(d.t.Context(), "sh", "-ec", `. "$0"; cd "$DEMO_WORK"; `+line, d.envFile)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		d.t.Fatalf("%s: %v\n%s", line, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func TestDashboardOnTheDemo(t *testing.T) {
	t.Parallel()
	d := startDashboardDemo(t)
	url, b := d.shell("echo $GROUPSHARE_URL"), browser.Start(t)
	// open marks the page, so that a reload shows.
	open := func(page string) {
		b.Open(url + "/" + page)
		b.Eval("window.loadedOnce = true")
	}
	awaitShared := func(n int) {
		b.Await(fmt.Sprintf(`window.loadedOnce && document.querySelectorAll('#map a[href*="nodes/juno"] .shared').length === %d`, n))
	}

	t.Log("bes queues while juno idles, and the proposal appears on the open page")
	b.SignIn(url, d.shell("groupshare token create cms-owner --role owner --group cms"))
	open("groups/juno")
	awaitShared(1)
	d.shell(`printf 'executable = /bin/sleep\narguments = 900\nrequest_cpus = 4\nGsWalltime = 1200\nqueue 12' | condor_submit`)
	b.AwaitText(".proposal", "Lend 67% instead of 34%?")
	b.AwaitText("#people", "bes")
	dashboardPictures(t, b, url)

	t.Log("another group's owner has no button, and a form made by hand is refused")
	open("groups/juno")
	b.AwaitText(".proposal", "The owners of juno decide this.")
	dashboardQuiet(t, b)
	id := b.Eval(`document.querySelector(".proposal").id.split("-")[1]`)
	open("groups/cms")
	b.Eval(`(() => {
		const form = document.querySelector("#filler"), id = ` + id + `;
		form.action = "../do/decide";
		form.insertAdjacentHTML("beforeend", '<input name="decision" value="approve"><input name="id" value="' + id + '">');
		form.submit();
	})()`)
	b.AwaitText("#notice", "owner of juno")
	b.SignIn(url, d.shell("echo $JUNO_OWNER_TOKEN"))
	if errors := b.ConsoleErrors(); len(errors) != 1 || !strings.Contains(errors[0], "403") {
		t.Errorf("the console says %q, want only the refusal", errors)
	}

	t.Log("juno's owner approves by keyboard; the map changes, and what was being typed stays")
	open("groups/juno")
	awaitShared(1)
	b.Type("#reserve [name=why]", "half typed")
	b.Type("#approve", "\r")
	b.AwaitText("#notice", "Approved: juno now lends 67%.")
	awaitShared(2)
	b.AwaitText("#summary", "Now it lends 8 cores")
	b.Await(`!document.querySelector(".proposal") && document.querySelector("#reserve [name=why]").value === "half typed"`)

	t.Log("the pool's map follows a change that is made elsewhere")
	open("")
	awaitShared(2)
	d.shell("groupshare ratio juno 50")
	awaitShared(1)
	b.AwaitText(`#map a[href*="nodes/juno"]:has(.split)`, "2 shared")
	if got := d.shell("groupshare nodes --group juno --format csv | sed '1d; s/.*,//' | sort"); got != "0\n2\n4" {
		t.Errorf("the shared cores of juno's nodes are %q", got)
	}

	t.Log("an owner's commands")
	for line, want := range map[string]string{
		"terms juno --partners bes,cms --longest-guest 12h --format csv": `false,1h,"bes,cms",12h`,
		"ratio juno 0 --class gpu":                                       "gpu=0",
		"member juno juno-prod --priority high --format csv":             "juno,juno-prod,config,,true,high,0,",
		"member juno root --add 2>&1 || true":                            "root is a system account",
		"member juno no-such-user --add 2>&1 || true":                    `there is no user "no-such-user"`,
		"reserve juno --from +9d --until +10d --cores 3 --format json":   `"cores": 3`,
	} {
		if got := d.shell("GROUPSHARE_TOKEN=$JUNO_OWNER_TOKEN groupshare " + line); !strings.Contains(got, want) {
			t.Errorf("%s says %q, and not %q", line, got, want)
		}
	}

	t.Log("markup in a cordon's reason stays text")
	const markup = `<img src=x onerror="document.title='run'"><b id="injected">&amp;</b>`
	b.SignIn(url, d.shell("echo $GROUPSHARE_TOKEN"))
	open("nodes/cms3")
	b.Type("#order [name=why]", markup)
	b.Click("#order [value=drain]")
	b.AwaitText("#cordons .why", markup)
	for _, page := range []string{"nodes", "audit", "nodes/cms3"} {
		open(page)
		b.AwaitText("main", markup)
	}
	b.Type("#order [name=why]", "mended")
	b.Click("#order [value=in]")
	b.AwaitText("#cordons", "nothing keeps this node out")
	dashboardQuiet(t, b)
}

func dashboardQuiet(t *testing.T, b *browser.Browser) {
	t.Helper()
	if errors := b.ConsoleErrors(); len(errors) > 0 {
		t.Errorf("the console says %q", errors)
	}
}

// dashboardPictures opens every page, and keeps a picture of each if that is asked for.
func dashboardPictures(t *testing.T, b *browser.Browser, url string) {
	for _, page := range []string{"", "groups", "groups/juno", "nodes", "nodes/juno3", "accounting", "audit"} {
		b.Open(url + "/" + page)
		if *dashboardScreenshots != "" {
			b.Screenshot(filepath.Join(*dashboardScreenshots, "demo-"+strings.ReplaceAll(page, "/", "-")+".png"))
		}
	}
	dashboardQuiet(t, b)
}
