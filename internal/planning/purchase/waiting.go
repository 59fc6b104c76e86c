package purchase

import (
	"fmt"
	"strconv"

	"groupshare/internal/format/chart"
)

// Waiting compares two replays of the recorded work: without and with a design's nodes.
type Waiting struct {
	// Buyer owns the new nodes.
	Buyer WaitChange `json:"buyer"`
	// Others is all the other groups together.
	Others WaitChange   `json:"others"`
	Groups []WaitChange `json:"groups"`
}

// WaitChange is the mean wait of a group's jobs.
type WaitChange struct {
	Group  string  `json:"group,omitempty"`
	Jobs   int     `json:"jobs"`
	Before float64 `json:"mean_wait_hours_before"`
	After  float64 `json:"mean_wait_hours_after"`
}

func (w *Waiting) section() chart.Section {
	waits := chart.Table{Columns: []string{"Group", "Jobs", "Hours before", "Hours after", "Change"}}
	bars := chart.Bars{Title: "Mean wait", Unit: "h", Series: []chart.BarSeries{{Name: "Without", Colour: chart.Grey}, {Name: "With the new nodes", Colour: chart.Blue}}}
	for _, g := range w.Groups {
		waits.Rows = append(waits.Rows, []string{
			g.Group, strconv.Itoa(g.Jobs), chart.Number(g.Before), chart.Number(g.After), signed(percent(g.After-g.Before, g.Before)) + "%",
		})
		bars.Categories = append(bars.Categories, g.Group)
		bars.Series[0].Values, bars.Series[1].Values = append(bars.Series[0].Values, g.Before), append(bars.Series[1].Values, g.After)
	}
	return chart.Section{
		Heading: "Waiting, if " + w.Buyer.Group + " had owned design 1",
		Text: []string{fmt.Sprintf("The mean wait of %s goes from %s to %s hours, and everyone else's from %s to %s.", w.Buyer.Group,
			chart.Number(w.Buyer.Before), chart.Number(w.Buyer.After), chart.Number(w.Others.Before), chart.Number(w.Others.After))},
		Blocks: []chart.Block{chart.Row{waits, bars}},
	}
}
