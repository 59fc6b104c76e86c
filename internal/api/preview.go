package api

import (
	"net/http"
	"time"
)

// PreviewTerms is the route that tries a change of terms.
var PreviewTerms = Declare[TermsChange, Preview](http.MethodPost, "/groups/{group}/preview", Owners, "Which cores a change of terms would move, and by when they could be back; this changes nothing")

// TermsChange holds the bodies of the requests that would be made. They are tried in this order.
type TermsChange struct {
	Group      string           `json:"-" path:"group"`
	Ratio      *RatioRequest    `json:"ratio,omitempty"`
	ResetClass string           `json:"reset_class,omitempty" doc:"A class that is to follow the group's ratio again"`
	Standing   *StandingRequest `json:"auto,omitempty"`
	Filler     *FillerRequest   `json:"filler,omitempty"`
	Caution    *CautionRequest  `json:"caution,omitempty"`
	Guests     *GuestsRequest   `json:"terms,omitempty"`
	Return     *ReturnRequest   `json:"return,omitempty"`
}

// Preview is what a change would do to the pool as it is now.
type Preview struct {
	SharedBefore int            `json:"shared_cores_before"`
	SharedAfter  int            `json:"shared_cores_after"`
	Changes      []NodesChange  `json:"changes" doc:"The nodes that would take other guests; those that change alike share an entry"`
	Return       *PlannedReturn `json:"return,omitempty" doc:"How the return would stand"`
	Warning      string         `json:"warning,omitempty"`
}

// NodesChange is how each of some nodes would change.
type NodesChange struct {
	Nodes  []string `json:"nodes"`
	Cores  int      `json:"cores" doc:"Of each node"`
	Before Offer    `json:"before"`
	After  Offer    `json:"after"`
	// GuestsGoneBy is zero if no guest would be in the way.
	GuestsGoneBy time.Time `json:"guests_gone_by,omitzero" doc:"When the running guests that the new terms would not admit have ended, or can be reclaimed"`
	NoEnd        bool      `json:"no_end" doc:"Some such guest has no limit"`
}

// Offer is what a node gives to guests.
type Offer struct {
	SharedCores int `json:"shared_cores"`
	FillerCores int `json:"filler_cores" doc:"Guaranteed cores that take guests of the shortest tier"`
	BriefCores  int `json:"brief_cores" doc:"The part of shared_cores that caution keeps to that tier"`
	// BackWithinSeconds is zero if the node admits no guest that it cannot reclaim.
	BackWithinSeconds int64  `json:"back_within_seconds" doc:"The longest that a new guest is safe there"`
	Partners          string `json:"partners,omitempty" doc:"The only groups that may borrow beyond the minimum share, joined by commas"`
	Preemptible       bool   `json:"preemptible" doc:"Preemptible guests may use every idle core"`
}
