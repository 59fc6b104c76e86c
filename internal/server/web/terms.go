package web

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"groupshare/internal/api"
)

// setting is one of a group's terms that has a form of one field. The form posts that field, NAME, to do/NAME.
type setting struct {
	Name, Title, Hint string
	// Input is "switch", for on and off, "percent" or "text".
	Input string
	// words name it in the refusal of a stale form.
	words string
	Value func(api.Terms) string
	set   func(f *form, present api.Terms) string
}

// settings are in the order in which a group's page shows them.
var settings = []setting{{
	Name: "filler", Title: "Filler", Input: "switch", words: "filler", set: setFiller,
	Hint:  "The shortest guests may use its idle guaranteed cores, while it has nothing waiting.",
	Value: func(t api.Terms) string { return onOrOff(t.Filler) },
}, {
	Name: "caution", Title: "Caution", Input: "percent", words: "the caution", set: setCaution,
	Hint:  "From 0 to 100. A higher one brings its cores back sooner, and makes others wait longer.",
	Value: func(t api.Terms) string { return fmt.Sprint(t.Caution) },
}, guestSetting(setting{
	Name: "preemptible", Title: "Preemptible guests", Input: "switch",
	Hint:  "Jobs that accept eviction may use all its idle cores, the guarantee too. They are evicted when its own jobs need the cores.",
	Value: func(t api.Terms) string { return onOrOff(t.Preemptible) },
}, func(f *form) api.GuestsRequest {
	return api.GuestsRequest{Preemptible: new(f.choice("preemptible", "on", "off") == "on")}
}), guestSetting(setting{
	Name: "reclaim_after", Title: "Reclaim after", Input: "text",
	Hint:  "How long its jobs wait before preemptible guests are evicted from lent cores too: a span such as 30m, or never.",
	Value: func(t api.Terms) string { return t.ReclaimAfter },
}, func(f *form) api.GuestsRequest {
	return api.GuestsRequest{ReclaimAfter: f.required("reclaim_after")}
}), guestSetting(setting{
	Name: "partners", Title: "Partners", Input: "text",
	Hint:  "The only groups that it lends to, or all. The site's minimum share stays open to every group.",
	Value: func(t api.Terms) string { return cmp.Or(strings.Join(t.Partners, ", "), "all") },
}, func(f *form) api.GuestsRequest {
	names, err := api.ParsePartners(f.Param("partners"))
	if err != nil {
		f.refuse("partners: %v", err)
	}
	return api.GuestsRequest{Partners: &names}
}), guestSetting(setting{
	Name: "longest_guest", Title: "Longest guest", Input: "text",
	Hint:  "The longest that it can have to wait for a lent core: a span such as 12h, or any.",
	Value: func(t api.Terms) string { return t.LongestGuest },
}, func(f *form) api.GuestsRequest {
	return api.GuestsRequest{LongestGuest: f.required("longest_guest")}
})}

// guestSetting completes one of the terms for guests, which share a route.
func guestSetting(s setting, read func(*form) api.GuestsRequest) setting {
	s.words = "the setting " + s.Label()
	s.set = func(f *form, _ api.Terms) string {
		request := read(f)
		request.Group = f.Param("group")
		f.confirm(api.TermsChange{Guests: &request})
		terms := submit(f, api.SetGuests, request)
		f.warning = terms.Warning
		return fmt.Sprintf("%s for %s: %s.", s.Title, terms.Group, s.Value(terms))
	}
	return s
}

// Label names the setting within a sentence.
func (s setting) Label() string { return strings.ToLower(s.Title) }

func onOrOff(on bool) string { return map[bool]string{true: "on", false: "off"}[on] }

// Settings lists them for the template.
func (*groupPage) Settings() []setting { return settings }

// withSettings adds their forms to the other actions.
func withSettings(others map[string]action) map[string]action {
	for _, s := range settings {
		others[s.Name] = restingOn(termsOfForm, func(_ *visit, t api.Terms) facts { return facts{s.words: s.Value(t)} }, s.set)
	}
	return others
}

func termsOfForm(f *form) api.Terms {
	return submit(f, api.GetTerms, api.TermsGroup{Group: f.Param("group")})
}

func ratioFacts(v *visit, t api.Terms) facts {
	ratio := fmt.Sprintf("%d%%", t.Ratio)
	if !t.Until.IsZero() {
		ratio += " until " + v.Time(t.Until)
	}
	all := facts{"the ratio": ratio}
	for _, c := range t.OwnRatios() {
		all["the ratio of class "+c.Class] = fmt.Sprintf("%d%%", c.Ratio)
	}
	return all
}

func setRatio(f *form, before api.Terms) string {
	request := api.RatioRequest{
		Group: f.Param("group"), Class: f.Param("class"), Ratio: f.number("ratio"), Permanent: f.Param("permanent") != "", Why: f.Param("why"),
	}
	f.confirm(api.TermsChange{Ratio: &request})
	terms := submit(f, api.SetRatio, request)
	if f.warning = terms.Warning; f.err == nil && request.Class != "" {
		return fmt.Sprintf("The ratio of %s for class %s is now %d%%.", terms.Group, request.Class, *request.Ratio)
	}
	if maps.Equal(ratioFacts(f.visit, terms), ratioFacts(f.visit, before)) {
		return fmt.Sprintf("The ratio of %s was %d%% already, so nothing changed.", terms.Group, terms.Ratio)
	}
	return fmt.Sprintf("The ratio of %s is now %d%%.", terms.Group, terms.Ratio)
}

func resetRatio(f *form, _ api.Terms) string {
	class := f.required("class")
	f.confirm(api.TermsChange{ResetClass: class})
	terms := submit(f, api.ResetRatio, api.ClassReset{Group: f.Param("group"), Class: class})
	return fmt.Sprintf("Class %s follows the ratio of %s again, which is %d%%.", class, terms.Group, terms.Ratio)
}

// bandFacts has the ratio too, which a new band may move.
func bandFacts(v *visit, t api.Terms) facts {
	all := ratioFacts(v, t)
	maps.Copy(all, standingFacts(v, t))
	return all
}

func standingFacts(_ *visit, t api.Terms) facts {
	band := "none"
	if t.Standing != nil {
		band = fmt.Sprintf("%d%% to %d%%", t.Standing.Min, t.Standing.Max)
	}
	return facts{"the standing approval": band}
}

func setStanding(f *form, _ api.Terms) string {
	request := api.StandingRequest{Group: f.Param("group"), Min: f.number("min"), Max: f.number("max")}
	f.confirm(api.TermsChange{Standing: &request})
	terms := submit(f, api.SetStanding, request)
	if terms.Standing == nil {
		return ""
	}
	f.warning = terms.Warning
	return fmt.Sprintf("The ratio of %s will be tuned from %d%% to %d%% without asking.", terms.Group, terms.Standing.Min, terms.Standing.Max)
}

func revokeStanding(f *form, _ api.Terms) string {
	terms := submit(f, api.RevokeStanding, api.Revocation{Group: f.Param("group")})
	return fmt.Sprintf("The standing approval is revoked. The ratio stays at %d%%.", terms.Ratio)
}

func setFiller(f *form, _ api.Terms) string {
	choice := f.choice("filler", "on", "off")
	request := api.FillerRequest{Group: f.Param("group"), Filler: new(choice == "on")}
	f.confirm(api.TermsChange{Filler: &request})
	terms := submit(f, api.SetFiller, request)
	return fmt.Sprintf("Filler is %s for %s.", choice, terms.Group)
}

func setCaution(f *form, present api.Terms) string {
	caution := f.number("caution")
	// Storing the value that the form came with would part the group from the site's default.
	if caution != nil && *caution == present.Caution {
		return fmt.Sprintf("The caution of %s was %d already, so nothing changed.", present.Group, present.Caution)
	}
	request := api.CautionRequest{Group: f.Param("group"), Caution: caution}
	f.confirm(api.TermsChange{Caution: &request})
	terms := submit(f, api.SetCaution, request)
	return fmt.Sprintf("The caution of %s is now %d.", terms.Group, terms.Caution)
}

func returnsOfForm(f *form) []api.PlannedReturn {
	return submit(f, api.ListReturns, api.ReturnQuery{Group: f.Param("group")})
}

func returnFacts(v *visit, returns []api.PlannedReturn) facts {
	all := facts{}
	for _, r := range returns {
		all[fmt.Sprint("return ", r.ID)] = fmt.Sprintf("planned by %s from %s until %s", r.Who, v.Time(r.From), v.Time(r.Until))
	}
	return all
}

func planReturn(f *form, _ []api.PlannedReturn) string {
	request := api.ReturnRequest{
		Group: f.Param("group"), From: f.time("from"), Until: f.time("until"), Count: f.count("nodes"), Cores: f.count("cores"), Why: f.Param("why"),
	}
	f.confirm(api.TermsChange{Return: &request})
	r := submit(f, api.PlanReturn, request)
	f.warning = r.Warning
	return fmt.Sprintf("The return of %s is planned from %s until %s.", f.SizeOf(r), f.Time(r.From), f.Time(r.Until))
}

// SizeOf says how much a return covers.
func (*visit) SizeOf(r api.PlannedReturn) string {
	if r.Cores > 0 {
		return count(r.Cores, "core")
	}
	return count(len(r.Nodes), "node")
}

func cancelReturn(f *form) string {
	r := submit(f, api.CancelReturn, api.ReturnCancellation{ID: f.id()})
	return fmt.Sprintf("The return planned from %s is cancelled.", f.Time(r.From))
}
