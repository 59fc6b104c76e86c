package api

import (
	"net/http"
	"time"
)

// The routes of proposals. Those under /links serve the one-time link of a proposal's mail, whose secret stands
// for a token; they answer 404 for a link that is unknown, used or expired.
var (
	ListProposals   = Declare[ProposalQuery, []Proposal](http.MethodGet, "/proposals", Readers, "The open proposals, or all, newest first")
	GetProposal     = Declare[Numbered, Proposal](http.MethodGet, "/proposals/{id}", Readers, "One proposal, open or not")
	ApproveProposal = Declare[ProposalApproval, Proposal](http.MethodPost, "/proposals/{id}/approve", Owners, "Approve a proposal")
	RejectProposal  = Declare[ProposalRejection, Proposal](http.MethodPost, "/proposals/{id}/reject", Owners, "Reject a proposal")

	OpenLink      = Declare[LinkSecret, LinkedProposal](http.MethodGet, "/links/{secret}", Anyone, "The proposal of a mailed link; this changes nothing")
	ApproveByLink = Declare[LinkApproval, Proposal](http.MethodPost, "/links/{secret}/approve", Anyone, "Approve the proposal of a mailed link, which uses it up")
	RejectByLink  = Declare[LinkRejection, Proposal](http.MethodPost, "/links/{secret}/reject", Anyone, "Reject the proposal of a mailed link, which uses it up")
)

// Numbered names something by its id.
type Numbered struct {
	ID uint64 `json:"-" path:"id"`
}

// ProposalQuery picks proposals.
type ProposalQuery struct {
	Group string `json:"-" query:"group"`
	All   bool   `json:"-" query:"all" doc:"Closed ones too"`
}

// ProposalState says what became of a proposal.
type ProposalState string

// The states of a proposal.
const (
	ProposalOpen      ProposalState = "open"
	ProposalApproved  ProposalState = "approved"
	ProposalRejected  ProposalState = "rejected"
	ProposalExpired   ProposalState = "expired"
	ProposalWithdrawn ProposalState = "withdrawn"
)

// Proposal is a change of ratio that the controller suggests and an owner decides.
type Proposal struct {
	ID      uint64        `json:"id"`
	Group   string        `json:"group"`
	Class   string        `json:"class,omitempty" doc:"The class of nodes that it is about; absent if it is about the group's ratio"`
	State   ProposalState `json:"state" doc:"open, approved, rejected, expired or withdrawn"`
	From    int           `json:"from_ratio"`
	To      int           `json:"to_ratio"`
	Made    time.Time     `json:"made"`
	Expires time.Time     `json:"expires"`

	Reason   string   `json:"reason" doc:"The evidence in words"`
	Evidence Evidence `json:"evidence"`
	Nodes    []string `json:"nodes" doc:"The nodes that would change, as things stood when it was made"`
	Cores    int      `json:"cores" doc:"How many of their cores would change; 0 in a proposal from when whole nodes were lent"`
	// ReturnSeconds is the longest limit that a guest can have.
	ReturnSeconds int64 `json:"return_seconds" doc:"The longest time that it can take to get a lent node back"`

	Decision *Decision `json:"decision,omitempty" doc:"Absent while it is open"`
}

// Evidence is the recorded demand behind a proposal.
type Evidence struct {
	From              time.Time `json:"from"`
	Until             time.Time `json:"until"`
	IdleCoreHours     float64   `json:"idle_core_hours"`
	WantedCoreHours   float64   `json:"wanted_core_hours"`
	RecalledCoreHours float64   `json:"recalled_core_hours"`
	Waited            []Wait    `json:"waited"`

	PreemptibleCoreHours float64 `json:"preemptible_core_hours" doc:"The most that preemptible guests could have used of the idle reserved cores; 0 if the group allows them"`
}

// Wait is one group's waiting: cores asked for, times hours.
type Wait struct {
	Group     string  `json:"group"`
	CoreHours float64 `json:"core_hours"`
}

// Decision is how a proposal was closed.
type Decision struct {
	Time     time.Time `json:"time"`
	Who      string    `json:"who"`
	Override bool      `json:"override" doc:"An admin decided in the owners' place"`
	Why      string    `json:"why"`
	Ratio    int       `json:"ratio" doc:"The ratio of the group, or of the proposal's class, afterwards"`
	Until    time.Time `json:"until,omitzero" doc:"When the old ratio returns"`
}

// Approval is a yes, with its conditions.
type Approval struct {
	Ratio *int      `json:"ratio,omitempty" doc:"The proposed ratio by default"`
	Until time.Time `json:"until,omitzero" doc:"When the old ratio returns; never by default"`
	Why   string    `json:"why,omitempty"`
}

// ProposalApproval approves a proposal by its id.
type ProposalApproval struct {
	ID uint64 `json:"-" path:"id"`
	Approval
}

// ProposalRejection rejects a proposal by its id.
type ProposalRejection struct {
	ID  uint64 `json:"-" path:"id"`
	Why string `json:"why" doc:"Required"`
}

// LinkSecret names a one-time link.
type LinkSecret struct {
	Secret string `json:"-" path:"secret"`
}

// LinkedProposal is what a one-time link is for.
type LinkedProposal struct {
	Owner    string   `json:"owner" doc:"The address that the link was mailed to"`
	Proposal Proposal `json:"proposal"`
}

// LinkApproval approves the proposal of a link.
type LinkApproval struct {
	Secret string `json:"-" path:"secret"`
	Approval
}

// LinkRejection rejects the proposal of a link.
type LinkRejection struct {
	Secret string `json:"-" path:"secret"`
	Why    string `json:"why" doc:"Required"`
}
