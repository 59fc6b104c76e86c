package lending

import (
	"crypto/rand"
	"slices"
	"strings"

	"groupshare/internal/api"
	"groupshare/internal/store"
)

// link lets one owner decide one proposal. It works once, and expires, because its proposal does.
// It is kept afterwards, to tell a latecomer what was decided.
type link struct {
	Proposal uint64 `json:"proposal"`
	Owner    string `json:"owner"`
}

var links = store.Table[link]("proposal-links")

func (b Book) newLink(id uint64, owner string) (url string, err error) {
	secret := rand.Text()
	return b.url("/decide/" + secret), links.Put(b.Tx, store.SecretKey(secret), link{id, owner})
}

// OpenLink returns what a link that still works is for. Who holds it counts, not who is signed in.
func (b Book) OpenLink(_ api.Caller, in api.LinkSecret) (api.LinkedProposal, error) {
	l, found, err := links.Get(b.Tx, store.SecretKey(in.Secret))
	if err != nil {
		return api.LinkedProposal{}, err
	}
	if !found {
		return api.LinkedProposal{}, api.NotFoundf("this link is not known; check that it was copied whole")
	}
	p, err := b.proposal(l.Proposal)
	if err != nil {
		return api.LinkedProposal{}, err
	}
	group := b.Config.Groups[b.Config.Canonical(p.Group)]
	if group == nil || !slices.ContainsFunc(group.Owners, func(owner string) bool { return strings.EqualFold(owner, l.Owner) }) {
		return api.LinkedProposal{}, api.NotFoundf("this link no longer works: %s is not an owner of %s now", l.Owner, p.Group)
	}
	if !b.isOpen(p) {
		return api.LinkedProposal{}, api.NotFoundf("this link no longer works: %s", b.describeEnd(p))
	}
	return api.LinkedProposal{Owner: l.Owner, Proposal: p.show()}, nil
}

// ApproveByLink approves as the owner whom the link was mailed to.
func (b Book) ApproveByLink(by api.Caller, in api.LinkApproval) (api.Proposal, error) {
	l, err := b.OpenLink(by, api.LinkSecret{Secret: in.Secret})
	if err != nil {
		return api.Proposal{}, err
	}
	return b.Approve(b.holder(l, by), api.ProposalApproval{ID: l.Proposal.ID, Approval: in.Approval})
}

// RejectByLink rejects as the owner whom the link was mailed to.
func (b Book) RejectByLink(by api.Caller, in api.LinkRejection) (api.Proposal, error) {
	l, err := b.OpenLink(by, api.LinkSecret{Secret: in.Secret})
	if err != nil {
		return api.Proposal{}, err
	}
	return b.Reject(b.holder(l, by), api.ProposalRejection{ID: l.Proposal.ID, Why: in.Why})
}

// holder has the rights of the link's owner. A link can be forwarded, so it is named after whoever is signed in too.
func (b Book) holder(l api.LinkedProposal, signedIn api.Caller) api.Caller {
	name := l.Owner
	if signedIn.Name != "" && !strings.EqualFold(signedIn.Name, l.Owner) {
		name = signedIn.Name + " with the link of " + l.Owner
	}
	return api.Caller{Name: name, Role: api.Owner, Groups: []string{b.Config.Canonical(l.Proposal.Group)}}
}
