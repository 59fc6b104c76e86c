package members

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"groupshare/conf"
	"groupshare/controller/lending"
	"groupshare/internal/api"
	"groupshare/internal/store"
)

// mostAdded bounds the members that are added to one group. A larger one belongs in a Unix group.
const mostAdded = 5000

// change lets edit alter a group's choices about one user, and say what it did. If it says nothing, nothing is announced.
func (s *Service) change(ctx context.Context, c lending.Change, user string, edit func(r *roll, user string) (detail string, err error)) (api.Member, error) {
	if !conf.IsAccount(user) {
		return api.Member{}, api.Invalidf("%.60q is not a user's name: it has only letters, digits and _ . @ -", user)
	}
	var r *roll
	err := s.Cycles.Decide(ctx, func(tx *store.Tx) (err error) {
		book := lending.Book{Tx: tx, Config: s.Config(), Now: s.Now().UTC()}
		if c.Group, err = book.Decidable(c.Group, c.Why); err != nil {
			return err
		}
		if r, err = s.roll(tx, book.Config, c.Group); err != nil {
			return err
		}
		user, _ = r.find(user)
		if c.Detail, err = edit(r, user); err != nil || c.Detail == "" {
			return err
		}
		if err := groupChoices.Put(tx, r.name, r.choices); err != nil {
			return err
		}
		return book.Announce(c)
	})
	if err != nil {
		return api.Member{}, err
	}
	shown, err := s.show(r, user)
	if err != nil {
		return api.Member{}, fmt.Errorf("that is done, but the member cannot be shown: %w", err)
	}
	return shown[0], nil
}

func (r *roll) checkMayChoose(by api.Caller) error {
	if r.group.FixedMembers && by.Role != api.Admin {
		return api.Errorf(http.StatusForbidden, "at this site only an admin adds and removes the members of %s (groups.%[1]s.fixed_members)", r.name)
	}
	return nil
}

func (s *Service) add(ctx context.Context, by api.Caller, in api.MemberRequest) (api.Member, error) {
	// A slow directory must hold up no cycle, so it is asked first.
	notOrdinary, was := s.checkOrdinary(ctx, in.User), false
	c := lending.Change{By: by, Group: in.Group, Action: "member-add", Why: in.Why, TellAdmins: true}
	m, err := s.change(ctx, c, in.User, func(r *roll, user string) (string, error) {
		switch was = len(r.sources(user)) > 0; {
		case r.checkMayChoose(by) != nil || was:
			return "", r.checkMayChoose(by)
		case notOrdinary != nil:
			return "", notOrdinary
		case len(r.Added) >= mostAdded:
			return "", api.Conflictf("%s has %d added members, which is the limit: ask an admin for a Unix group", r.name, mostAdded)
		}
		r.Added[user] = addition{by.Name, s.Now().UTC()}
		return "member " + user + " added", nil
	})
	if err == nil && was {
		m.Warning = fmt.Sprintf("%s was a member of %s already, so nothing changed.", m.User, m.Group)
	}
	return m, err
}

// checkOrdinary refuses all but the accounts of people.
func (s *Service) checkOrdinary(ctx context.Context, user string) error {
	uid, err := s.uid(ctx, user)
	if least := s.Config().Site.MinUID; err == nil && (uid == 0 || uid < least || uid == nobody || user == "condor") {
		return api.Invalidf("%s is a system account, and cannot be added: ordinary ones have a user id of %d or more (site.min_uid)", user, max(1, least))
	}
	return err
}

func (s *Service) remove(ctx context.Context, by api.Caller, in api.MemberRemoval) (api.Member, error) {
	c := lending.Change{By: by, Group: in.Group, Action: "member-remove", Why: in.Why, TellAdmins: true}
	return s.drop(ctx, c, in.User, "removed", func(r *roll) error { return r.checkMayChoose(by) })
}

func (s *Service) leave(ctx context.Context, by api.Caller, in api.TermsGroup) (api.Member, error) {
	if err := by.CheckIsUser(); err != nil {
		return api.Member{}, err
	}
	// Even an admin leaves as a user, and overrides nobody.
	c := lending.Change{By: api.Caller{Name: by.Name, Role: api.User}, Group: in.Group, Action: "member-leave", TellAdmins: true}
	return s.drop(ctx, c, by.User, "left", func(*roll) error { return nil })
}

// drop ends a membership that an owner gave.
func (s *Service) drop(ctx context.Context, c lending.Change, user, how string, allowed func(*roll) error) (api.Member, error) {
	var stays string
	m, err := s.change(ctx, c, user, func(r *roll, user string) (string, error) {
		_, added := r.Added[user]
		switch stays = r.whereElse(user); {
		case !added && stays != "":
			return "", api.Conflictf("that cannot be done here: %s", stays)
		case !added:
			return "", r.noMember(user)
		}
		if delete(r.Added, user); stays == "" {
			delete(r.Priorities, login(user))
		}
		return "member " + user + " " + how, allowed(r)
	})
	if err == nil && stays != "" {
		m.Warning = fmt.Sprintf("%s is still a member, because %s.", m.User, stays)
	}
	return m, err
}

func (r *roll) noMember(user string) error {
	return api.NotFoundf("%s is not a member of %s; `groupshare members %[2]s` lists them", user, r.name)
}

func (s *Service) setPriority(ctx context.Context, by api.Caller, in api.PriorityRequest) (api.Member, error) {
	word := strings.ToLower(in.Priority)
	if _, known := priorities[word]; !known {
		return api.Member{}, api.Invalidf("%.40q is no priority: choose high, normal or low", in.Priority)
	}
	_, unknown := s.uid(ctx, in.User)
	c := lending.Change{By: by, Group: in.Group, Action: "priority", Why: in.Why}
	return s.change(ctx, c, in.User, func(r *roll, user string) (string, error) {
		old := r.priority(user)
		switch {
		case len(r.sources(user)) == 0 && (old == normal || word != normal):
			return "", r.noMember(user)
		case old == word:
			return "", nil
		case unknown != nil && old == normal && !r.names(user):
			return "", unknown // a rule's glob matches any typing error
		}
		if r.Priorities[login(user)] = word; word == normal {
			delete(r.Priorities, login(user))
		}
		return fmt.Sprintf("priority of %s from %s to %s", user, old, word), nil
	})
}
