package billing

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/htcondor/history"
)

func TestOverlappingFilesCountOnceInEitherOrder(t *testing.T) {
	// By its epoch records, the pool ran 3, 5, 5, 2, 4 and 9 s on one CPU, and 5 and 12 s with memory for two.
	want := []Line{{Group: "cms", Runs: 8, CPU: 28 + 2*17}}
	for _, files := range [][]string{{"epochs-25", "history-25", "epochs-25"}, {"history-25.json.gz", "history-25", "epochs-25"}} {
		sheet := NewSheet(Ares())
		for _, file := range files {
			err := history.ReadFile("../htcondor/history/testdata/"+file, func(record *history.Record) error {
				for i := range record.Runs {
					sheet.Add(&record.Runs[i])
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff(want, sheet.Lines("group")); diff != "" || sheet.Repeats != 16 {
			t.Errorf("%q: %d repeats\n%s", files, sheet.Repeats, diff)
		}
	}
}
