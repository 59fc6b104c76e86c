package htcondor

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

const testMark = "\x1fMARKMARK"

func TestRowsSurviveAnyTextAndAnyChunking(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("\n\t\"\\\x1fMA é")))
		want := rapid.SliceOfN(rapid.SliceOfN(text, 2, 2), 1, 5).Draw(t, "rows")
		var stream []byte
		for _, field := range slices.Concat(want...) {
			stream = append(stream, `"`+strings.ReplaceAll(field, `"`, `\"`)+`"`+testMark...)
		}
		var got [][]string
		w := newRowWriter(testMark, 2, func(r *row) { got = append(got, []string{r.text(), r.name()}) })
		for chunk := range slices.Chunk(stream, rapid.IntRange(1, 40).Draw(t, "chunk")) {
			if _, err := w.Write(chunk); err != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" || len(w.pending) > 0 {
			t.Fatal(diff, w.pending)
		}
	})
}

func TestNumbersOfAnyTypeStayInRange(t *testing.T) {
	for field, want := range map[string]int64{
		"12": 12, "1.5": 2, "1.000000000000000E+03": 1000, "-4": 0, "undefined": 0, `"7"`: 0, "{ 1 }": 0, "": 0,
		"9223372036854775807": 1 << 33, "1E+300": 1 << 33,
	} {
		r := row{fields: [][]byte{[]byte(field)}}
		if got := r.number(); got != want {
			t.Errorf("%s reads as %d, want %d", field, got, want)
		}
	}
}

func FuzzRows(f *testing.F) {
	f.Add(`"node"|4|100|0|true|false|"Claimed"|"Busy"|5|"id"|"ann@x"|"bes"|"short"|60|false|undefined|false|false|0|`)
	f.Fuzz(func(t *testing.T, stream string) {
		workers := nodeSet{}
		_, _ = newRowWriter("|", len(workerColumns()), workers.addWorker).Write([]byte(stream))
		for _, n := range workers {
			for _, run := range n.Runs {
				if run.Limit < 0 || run.Size.CPUs < 0 || !n.taken.Covers(run.Size) {
					t.Errorf("%+v on %+v", run, n)
				}
			}
		}
	})
}

// BenchmarkParseSlots is our own share of reading 10,000 nodes with 300,000 running jobs.
func BenchmarkParseSlots(b *testing.B) {
	var stream []byte
	for i := range 300_000 {
		line := fmt.Sprintf(`"node%05d.example.org"|1|2048|0|true|false|"Claimed"|"Busy"|%d|"ap1.example.org#%d.0#1798178933"|"user%d@example.org"|"group%d"|"short"|259200|false|undefined|false|false|0|`,
			i/30, time.Date(2026, 1, 1, 0, 0, i*7919%9999, 0, time.UTC).Unix(), i, i%500, i%200)
		stream = append(stream, strings.ReplaceAll(line, "|", testMark)...)
	}
	b.ReportAllocs()
	for b.Loop() {
		heads, workers := nodeSet{}, nodeSet{}
		w := newRowWriter(testMark, len(workerColumns()), workers.addWorker)
		for chunk := range slices.Chunk(stream, 32<<10) {
			_, _ = w.Write(chunk)
		}
		for name := range workers {
			heads.of(name)
		}
		if nodes := joinSlots(heads, workers); len(nodes) != 10_000 || len(nodes[0].Runs) != 30 {
			b.Fatal("lost some slots")
		}
	}
}
