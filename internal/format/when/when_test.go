package when

import (
	"testing"
	"time"
	_ "time/tzdata"
)

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "90s": 90 * time.Second, "3H": 3 * time.Hour, "1d12h": 36 * time.Hour, "1.5d": 36 * time.Hour,
		"2 weeks 1 day": 15 * Day, "250ms": 250 * time.Millisecond, "3h0m0s": 3 * time.Hour,
	} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("ParseDuration(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "3", "h", "-1h", "1h30", "1,5h", "1mo", "1e3s", "1..2s", "99999999999999999999d"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("ParseDuration(%q) = %v, want an error", text, got)
		}
	}
}

func TestRoughly(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "0s", 90400 * time.Millisecond: "1m30s", 2*time.Hour + 29*time.Second: "2h", 51*time.Hour + 10*time.Minute: "2d3h", -time.Minute: "-1m",
	} {
		if got := Roughly(d); got != want {
			t.Errorf("Roughly(%v) = %s, want %s", d, got, want)
		}
	}
}

func TestParseTime(t *testing.T) {
	now := time.Date(2027, 1, 4, 20, 0, 0, 0, time.UTC) // already the 5th in Shanghai
	tests := []struct{ zone, text, want string }{
		{"Asia/Shanghai", "2027-01-05", "2027-01-04T16:00:00Z"},
		{"Asia/Shanghai", "2027/1/5  14:00", "2027-01-05T06:00:00Z"},
		{"Asia/Shanghai", "2027-01-05T14:00:30", "2027-01-05T06:00:30Z"},
		{"Asia/Shanghai", "2027-01-05t14:00:00z", "2027-01-05T14:00:00Z"},
		{"Asia/Shanghai", "2027-01-05 14:00 +01:00", "2027-01-05T13:00:00Z"},
		{"Asia/Shanghai", "tomorrow", "2027-01-05T16:00:00Z"},
		{"Asia/Shanghai", "now", "2027-01-04T20:00:00Z"},
		{"Asia/Shanghai", "+2h", "2027-01-04T22:00:00Z"},
		{"Asia/Shanghai", "-1d", "2027-01-03T20:00:00Z"},
		{"America/Santiago", "2024-09-08", "2024-09-08T04:00:00Z"}, // the day begins at 01:00
		{"Europe/Zurich", "2027-03-28 02:30", ""},
		{"UTC", "01/05/2027", ""},
		{"UTC", "2027-02-30", ""},
		{"UTC", "+2", ""},
		{"UTC", "", ""},
	}
	for _, test := range tests {
		zone, err := time.LoadLocation(test.zone)
		if err != nil {
			t.Fatal(err)
		}
		got, err := ParseTime(test.text, now, zone)
		if (err != nil) != (test.want == "") || err == nil && got.UTC().Format(time.RFC3339) != test.want {
			t.Errorf("ParseTime(%q) in %s = %v, %v; want %q", test.text, zone, got.UTC(), err, test.want)
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	f.Add("1.5d 12h3ms")
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ParseDuration(text)
		if again, againErr := ParseDuration(FormatDuration(d)); err == nil && (again != d || againErr != nil) {
			t.Fatalf("%q is %v, which reads back as %v, %v", text, d, again, againErr)
		}
	})
}

func FuzzParseTime(f *testing.F) {
	f.Add("2027-01-05 14:00")
	f.Add("+2h")
	now := time.Date(2027, 1, 4, 20, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		at, err := ParseTime(text, now, time.UTC)
		if again, _ := ParseTime(at.Format(time.RFC3339Nano), now, time.UTC); err == nil && !again.Equal(at) {
			t.Fatalf("%q is %v, which reads back as %v", text, at, again)
		}
	})
}

func TestTheSoonestDeadline(t *testing.T) {
	var never time.Time
	early, late := time.Unix(1, 0), time.Unix(2, 0)
	for _, c := range [][3]time.Time{{early, late, early}, {late, early, early}, {never, late, late}, {late, never, late}, {never, never, never}} {
		if got := Soonest(c[0], c[1]); !got.Equal(c[2]) {
			t.Errorf("of %v and %v: got %v", c[0], c[1], got)
		}
	}
}
