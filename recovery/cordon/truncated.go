package cordon

import (
	"time"

	"groupshare/internal/format/when"
)

// truncationLife is how long a monitor that cut a message short is listed. It repeats itself well within that.
const truncationLife = when.Day

// Truncation is a monitor's word that it left alerts out of a message. Their nodes are unknown to us.
type Truncation struct {
	Source string    `json:"source"`
	Alerts int       `json:"alerts"`
	Last   time.Time `json:"last"`
}

// noteTruncation lists the source, and keeps its cordons from expiring: any of them may be among the alerts left out.
func (b *Book) noteTruncation(source string, alerts int, now time.Time) {
	b.truncated[source], b.dirty[truncatedPrefix+source] = &Truncation{source, alerts, now.UTC()}, true
	for _, r := range b.records {
		for _, c := range r.Cordons {
			if c.Source == source && !c.Expires.IsZero() {
				c.Expires = now.Add(b.silence(source).ExpireAfter.Duration).UTC()
				b.touch(r)
			}
		}
	}
}

func (b *Book) forgetTruncations(now time.Time) {
	for source, t := range b.truncated {
		if now.Sub(t.Last) >= truncationLife {
			delete(b.truncated, source)
			b.dirty[truncatedPrefix+source] = true
		}
	}
}
