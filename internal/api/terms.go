package api

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"
)

// The routes of the terms on which groups lend.
var (
	ListTerms      = Declare[None, []Terms](http.MethodGet, "/terms", Readers, "The terms on which each group lends")
	GetTerms       = Declare[TermsGroup, Terms](http.MethodGet, "/groups/{group}/terms", Readers, "The terms on which one group lends")
	SetRatio       = Declare[RatioRequest, Terms](http.MethodPut, "/groups/{group}/ratio", Owners, "Set the share that a group lends")
	ResetRatio     = Declare[ClassReset, Terms](http.MethodDelete, "/groups/{group}/ratio/{class}", Owners, "Let a class follow the group's ratio again")
	SetGuests      = Declare[GuestsRequest, Terms](http.MethodPatch, "/groups/{group}/terms", Owners, "Choose the guests: preemptible ones, partners and the longest")
	SetStanding    = Declare[StandingRequest, Terms](http.MethodPut, "/groups/{group}/auto", Owners, "Let the controller tune the ratio within a band; a ratio outside it moves to its edge")
	RevokeStanding = Declare[Revocation, Terms](http.MethodDelete, "/groups/{group}/auto", Owners, "Revoke the standing approval; the ratio stays")
	SetFiller      = Declare[FillerRequest, Terms](http.MethodPut, "/groups/{group}/filler", Owners, "Allow or forbid the shortest guests on idle guaranteed nodes")
	SetCaution     = Declare[CautionRequest, Terms](http.MethodPut, "/groups/{group}/caution", Owners, "Trade the pool's waiting against how soon the nodes come back")

	ListReturns  = Declare[ReturnQuery, []PlannedReturn](http.MethodGet, "/returns", Readers, "The planned returns that have not ended, earliest first")
	PlanReturn   = Declare[ReturnRequest, PlannedReturn](http.MethodPost, "/groups/{group}/returns", Owners, "Have nodes free of guests for a time")
	CancelReturn = Declare[ReturnCancellation, PlannedReturn](http.MethodDelete, "/returns/{id}", Owners, "Cancel a planned return")
)

// TermsGroup names a group.
type TermsGroup struct {
	Group string `json:"-" path:"group"`
}

// Terms is what a group's owners have agreed to.
type Terms struct {
	Group string `json:"group"`
	Ratio int    `json:"ratio" doc:"The percentage that the owners have approved"`
	// Floor and Ceiling bound what is lent, whatever the ratio.
	Floor    int       `json:"floor" doc:"The site's minimum share"`
	Ceiling  int       `json:"ceiling" doc:"The ratio that lends all that the guarantee leaves now; a higher one lends no more"`
	Until    time.Time `json:"until,omitzero" doc:"When the ratio gives way to fallback"`
	Fallback *int      `json:"fallback,omitempty"`
	Standing *Band     `json:"auto,omitempty" doc:"The band of the standing approval"`
	Filler   bool      `json:"filler"`
	Caution  int       `json:"caution"`

	Classes      []ClassTerms `json:"classes" doc:"The classes in which it has nodes, or a ratio of their own"`
	Preemptible  bool         `json:"preemptible" doc:"Preemptible guests may use every idle core"`
	ReclaimAfter string       `json:"reclaim_after" doc:"How long the owner waits before they are evicted from lent cores: a span such as 1h, or never"`
	Partners     []string     `json:"partners" doc:"The only groups that may borrow beyond the minimum share; empty for all"`
	LongestGuest string       `json:"longest_guest" doc:"A span such as 12h, or any"`
	FixedMembers bool         `json:"fixed_members" doc:"The site lets only admins add and remove members"`

	Proposal uint64 `json:"proposal,omitempty" doc:"The id of the open proposal"`
	// LastProposal lets an owner see what a co-owner decided.
	LastProposal uint64 `json:"last_proposal,omitempty" doc:"The id of the proposal that ended last"`
	Warning      string `json:"warning,omitempty" doc:"In the answer to a change: what else it did, and what it did not"`
}

// ClassTerms is what a group lends of one class of nodes.
type ClassTerms struct {
	Class    string    `json:"class"`
	Ratio    int       `json:"ratio"`
	Own      bool      `json:"own" doc:"The ratio is the class's own, and not the group's"`
	ByHand   bool      `json:"by_hand" doc:"It was set for this class, so neither the group's ratio nor the standing approval moves it"`
	Ceiling  int       `json:"ceiling"`
	Until    time.Time `json:"until,omitzero" doc:"When the ratio gives way to fallback"`
	Fallback *int      `json:"fallback,omitempty"`
}

// The words that stand for no bound in a group's terms.
const (
	NeverReclaim = "never"
	AnyGuest     = "any"
)

// OwnRatios lists the classes that have a ratio of their own.
func (t *Terms) OwnRatios() []ClassTerms {
	return slices.DeleteFunc(slices.Clone(t.Classes), func(c ClassTerms) bool { return !c.Own })
}

// ParsePartners reads names as people list them. The word "all" gives the empty list, which stands for all.
func ParsePartners(text string) ([]string, error) {
	names := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
	switch {
	case len(names) == 0:
		return nil, errors.New("name some groups, or say all")
	case len(names) == 1 && strings.EqualFold(names[0], "all"):
		return []string{}, nil
	}
	return names, nil
}

// Band is a range of ratios, both ends included.
type Band struct {
	Min int `json:"min"`
	Max int `json:"max"`
}

// The values of these requests are pointers, so that one left out is refused and not taken for zero.
type (
	// RatioRequest sets a ratio.
	RatioRequest struct {
		Group     string `json:"-" path:"group"`
		Ratio     *int   `json:"ratio" doc:"A percentage"`
		Class     string `json:"class,omitempty" doc:"Give only this class of nodes the ratio"`
		Permanent bool   `json:"permanent,omitempty" doc:"Keep a ratio that was approved for a time; setting it again otherwise changes nothing"`
		Why       string `json:"why,omitempty"`
	}
	// ClassReset lets a class follow the group's ratio again.
	ClassReset struct {
		Group string `json:"-" path:"group"`
		Class string `json:"-" path:"class"`
		Why   string `json:"-" query:"why"`
	}
	// GuestsRequest changes the terms that it gives, and leaves the others.
	GuestsRequest struct {
		Group        string    `json:"-" path:"group"`
		Preemptible  *bool     `json:"preemptible,omitempty"`
		ReclaimAfter string    `json:"reclaim_after,omitempty" doc:"A span such as 1h, or never"`
		Partners     *[]string `json:"partners,omitempty" doc:"An empty list lends to all"`
		LongestGuest string    `json:"longest_guest,omitempty" doc:"A span such as 12h, or any"`
		Why          string    `json:"why,omitempty"`
	}
	// StandingRequest gives a standing approval.
	StandingRequest struct {
		Group string `json:"-" path:"group"`
		Min   *int   `json:"min"`
		Max   *int   `json:"max"`
		Why   string `json:"why,omitempty"`
	}
	// Revocation ends a standing approval.
	Revocation struct {
		Group string `json:"-" path:"group"`
		Why   string `json:"-" query:"why"`
	}
	// FillerRequest turns filler on or off.
	FillerRequest struct {
		Group  string `json:"-" path:"group"`
		Filler *bool  `json:"filler"`
		Why    string `json:"why,omitempty"`
	}
	// CautionRequest sets the caution.
	CautionRequest struct {
		Group   string `json:"-" path:"group"`
		Caution *int   `json:"caution,omitempty" doc:"From 0 to 100; leave it out to follow the site's default"`
		Why     string `json:"why,omitempty"`
	}
)

// ReturnQuery picks planned returns.
type ReturnQuery struct {
	Group string `json:"-" query:"group"`
}

// ReturnRequest plans a return.
type ReturnRequest struct {
	Group string    `json:"-" path:"group"`
	From  time.Time `json:"from" doc:"Up to a day in the past means now, and earlier is refused"`
	Until time.Time `json:"until"`
	Count int       `json:"count,omitempty" doc:"How many nodes beyond the guarantee; all by default"`
	Cores int       `json:"cores,omitempty" doc:"How many cores beyond the guarantee, in place of count"`
	Why   string    `json:"why,omitempty"`
}

// ReturnCancellation cancels a planned return.
type ReturnCancellation struct {
	ID  uint64 `json:"-" path:"id"`
	Why string `json:"-" query:"why"`
}

// PlannedReturn is a time for which nodes must be free of guests.
type PlannedReturn struct {
	ID    uint64    `json:"id"`
	Group string    `json:"group"`
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	Count int       `json:"count" doc:"How many nodes beyond the guarantee were asked for; 0 means all, unless cores is set"`
	Cores int       `json:"cores,omitempty" doc:"How many cores were asked for"`
	Who   string    `json:"who"`
	Why   string    `json:"why"`

	Nodes    []string  `json:"nodes" doc:"The nodes that are chosen now"`
	SafeFrom time.Time `json:"safe_from" doc:"When they are sure to be free of guests: from, unless running guests may outlast it"`
	Warning  string    `json:"warning,omitempty" doc:"Why the return may be late or short of nodes"`
}
