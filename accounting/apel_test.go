package accounting

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"groupshare/internal/api"
	"groupshare/internal/htcondor/history"
	"groupshare/internal/store"
)

var apelConfig = "accounting.apel_site = 'BEIJING-LCG2'\n" + strings.NewReplacer("[groups.bes]", "[groups.bes]\nvo = 'bes'", "[groups.cms]", "[groups.cms]\nvo = 'bes'").Replace(siteConfig)

type apelTotals struct{ Jobs, Wall, CPU, NormalisedWall, NormalisedCPU int64 }

// apel returns a month's message, and what it adds up to.
func (b *bench) apel(month string, force bool) (apelTotals, api.APELMessage) {
	b.t.Helper()
	message, err := b.APEL(api.APELQuery{Month: month, Force: force})
	must(b.t, err)
	sums := map[string]int64{}
	for _, field := range apelField.FindAllStringSubmatch(message.Text, -1) {
		n, _ := strconv.ParseInt(field[2], 10, 64)
		sums[field[1]] += n
	}
	return apelTotals{sums["NumberOfJobs"], sums["WallDuration"], sums["CpuDuration"], sums["NormalisedWallDuration"], sums["NormalisedCpuDuration"]}, message
}

var apelField = regexp.MustCompile(`(?m)^(\w+): (?:\{HEPscore23: )?(\d+)\}?$`)

func TestTheMessageForAPEL(t *testing.T) {
	b := newBench(t)
	b.configure(apelConfig)
	// February begins and ends at 08:00 in Shanghai. Two groups share a VO, and juno has none.
	parallel := measured(6, "cms", "b1", "02-10 00:00", "02-10 01:00", 4000)
	parallel.Hosts = []history.Host{{Node: "b1", Slots: 1}, {Node: "c1", Slots: 3}}
	b.record(measured(1, "bes", "b1", "02-01 07:00", "02-01 08:00", 7200), measured(2, "cms", "c1", "03-01 06:59", "03-01 07:59", 7200),
		measured(3, "bes", "b1", "03-01 07:00", "03-01 08:00", 1), measured(4, "bes", "b1", "02-01 06:59", "02-01 07:59", 1),
		measured(5, "juno", "x1", "02-10 00:00", "02-10 01:00", 1), parallel)
	const record = "Site: BEIJING-LCG2\nMonth: 2\nYear: 2026\nVO: bes\nInfrastructure: grid\nNodeCount: %d\nProcessors: 4\nEarliestEndTime: %d\nLatestEndTime: %d\n" +
		"WallDuration: %d\nCpuDuration: %d\nNormalisedWallDuration: {HEPscore23: %d}\nNormalisedCpuDuration: {HEPscore23: %d}\nNumberOfJobs: %d\n%%%%\n"
	want := api.APELMessage{
		Month: "2026-02", Records: 2, Notes: []string{"the group juno has no vo, which leaves out 1 run with 4.0 core-hours"},
		Text: "APEL-normalised-summary-message: v0.4\n" + fmt.Sprintf(record, 1, 1769904000, 1772323140, 7200, 14400, 108000, 216000, 2) +
			fmt.Sprintf(record, 2, 1770656400, 1770656400, 3600, 4000, 63000, 70000, 1), // a mean score of 17.5
	}
	_, got := b.apel("", false)
	equal(t, want, got)

	pruned, err := b.Prune(t.Context(), b.now.AddDate(2, 0, 0), 0)
	must(t, err)
	_, got = b.apel("2026-02", false)
	equal(t, []any{6, want}, []any{pruned.Runs, got})
}

func (b *bench) wantRefusal(q api.APELQuery, status int, cause string) {
	b.t.Helper()
	if _, err := b.APEL(q); api.StatusOf(err) != status || !strings.Contains(fmt.Sprint(err), cause) {
		b.t.Errorf("%+v: got %v, want %q", q, err, cause)
	}
}

func TestAPELIsRefusedAnIncompleteMonth(t *testing.T) {
	b := newBench(t)
	b.wantRefusal(api.APELQuery{}, http.StatusBadRequest, "set accounting.apel_site")
	b.configure(apelConfig)
	b.wantRefusal(api.APELQuery{Month: "2026-04", Force: true}, http.StatusBadRequest, "that has begun")
	b.wantRefusal(api.APELQuery{Month: "March"}, http.StatusBadRequest, "not a month such as")

	b.record(run(1, "bes", "b1", "02-02 00:00", "02-02 01:00"), measured(2, "bes", "b2", "02-02 00:00", "02-02 01:00", 60))
	b.wantRefusal(api.APELQuery{}, http.StatusConflict, "no score for 1 run")
	totals, message := b.apel("", true)
	equal(t, []any{apelTotals{2, 7200, 60, 36000, 0}, 2}, []any{totals, len(message.Notes)})

	must(t, b.store.Update(func(tx *store.Tx) error {
		return putGaps(tx, api.Delivery{Gaps: []api.Gap{{From: at("01-05 00:00"), Until: at("01-06 00:00")}}}, time.Time{})
	}))
	b.wantRefusal(api.APELQuery{Month: "2026-01"}, http.StatusConflict, "the records have 1 gap")
	b.apel("2026-03", false)
}

func TestTheScheduleQueuesEachMonthThatHasChanged(t *testing.T) {
	b, outgoing := newBench(t), filepath.Join(t.TempDir(), "outgoing")
	b.configure(fmt.Sprintf("accounting.apel_outgoing = %q\naccounting.statements = ''\n%s", outgoing, apelConfig))
	s := &Service{Ledger: b.Ledger, Log: hclog.NewNullLogger()}
	// The sender takes only what is named as its queue library names it.
	element, month := regexp.MustCompile(`outgoing/[0-9a-f]{8}/[0-9a-f]{14}$`), regexp.MustCompile(`Month: \d+`)
	expect := func(now, warning string, want ...string) {
		t.Helper()
		b.now = at(now)
		s.Maintain(t.Context(), nil, time.Time{})
		files, _ := filepath.Glob(filepath.Join(outgoing, "*", "*"))
		var got []string
		for _, file := range files {
			text, err := os.ReadFile(file)
			must(t, err)
			info, err := os.Stat(file)
			must(t, err)
			equal(t, []any{true, os.FileMode(0o660)}, []any{element.MatchString(file), info.Mode()})
			got = append(got, month.FindString(string(text)))
			must(t, os.Remove(file))
		}
		equal(t, want, got)
		if warnings := s.Warnings(b.now); len(warnings) != min(len(warning), 1) || !strings.Contains(fmt.Sprint(warnings), warning) {
			t.Errorf("at %s the warnings are %v, want %q", now, warnings, warning)
		}
	}
	b.record(measured(1, "bes", "b1", "02-02 00:00", "02-02 01:00", 1), measured(2, "bes", "b1", "03-02 00:00", "03-02 01:00", 1))
	expect("03-15 12:00", "no such file")
	must(t, os.Mkdir(outgoing, 0o700))
	must(t, os.Chmod(outgoing, 0o770))
	expect("03-16 04:59", "no such file")
	expect("03-16 05:00", "", "Month: 3")
	expect("03-17 05:00", "")

	// A late run has no score. The month waits for it, even past the time for which months are looked at again.
	b.record(measured(3, "bes", "b2", "03-16 00:00", "03-16 01:00", 1))
	expect("06-02 05:00", "APEL has not been given March 2026: the message for 2026-03 would be incomplete")
	_, err := b.Rescore(t.Context(), "root", api.RescoreRequest{From: at("03-01 00:00"), PerCore: 1})
	must(t, err)
	expect("06-03 05:00", "", "Month: 3")
	b.record(measured(4, "bes", "b1", "05-16 00:00", "05-16 01:00", 1))
	expect("06-04 05:00", "", "Month: 5")
}
