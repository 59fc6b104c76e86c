package htcondor

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"groupshare/internal/pool"
)

func TestTheLastReadingChangesNoResult(t *testing.T) {
	slot := rapid.Custom(func(t *rapid.T) string {
		few := rapid.IntRange(1, 2)
		return fmt.Sprintf(`"node"|1|1|0|true|undefined|"Claimed"|"Busy"|%d|"job%d"|"ann"|"bes"|"short"|%d|false|undefined|false|false|0|`, few.Draw(t, "start"), few.Draw(t, "job"), few.Draw(t, "limit"))
	})
	rapid.Check(t, func(t *rapid.T) {
		var last []pool.Node
		for range 4 {
			slots := rapid.SliceOfNDistinct(slot, 0, 3, func(s string) string { return strings.Split(s, "short")[0] }).Draw(t, "slots")
			extended := rapid.SampledFrom([]pool.Extensions{"", "", "job1=2"}).Draw(t, "extended")
			read := func(last []pool.Node) []pool.Node {
				heads, workers := nodeSet{}, nodeSet{}
				heads.of("node").Advertised.Extended = extended
				workers.expect(last)
				rows := newRowWriter("|", len(workerColumns()), workers.addWorker)
				for _, slot := range slots {
					_, _ = rows.Write([]byte(slot))
				}
				return joinSlots(heads, workers)
			}
			before := fmt.Sprint(last)
			want, got := read(nil), read(last)
			if diff := cmp.Diff(want, got) + cmp.Diff(before, fmt.Sprint(last)); diff != "" {
				t.Fatal(diff)
			}
			if last != nil && len(slots) > 0 && extended == "" && slices.Equal(last[0].Runs, got[0].Runs) && &last[0].Runs[0] != &got[0].Runs[0] {
				t.Fatal("equal runs were copied")
			}
			last = got
		}
	})
}
