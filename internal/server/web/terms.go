package web

import (
	"fmt"
	"maps"

	"groupshare/internal/api"
)

// setting is one of a group's terms that has a form of one field. The form posts that field, NAME, to do/NAME.
type setting struct {
	Name, Title, Hint string
	// Input is "switch", for on and off, or "percent".
	Input string
	// words name it in the refusal of a stale form.
	words string
	Value func(api.Terms) string
	set   func(f *form, present api.Terms) string
}

// settings are in the order in which a group's page shows them.
var settings = []setting{{
	Name: "filler", Title: "Filler", Input: "switch", words: "filler", set: setFiller,
	Hint:  "The shortest guests may use its idle guaranteed nodes, while it has nothing waiting.",
	Value: func(t api.Terms) string { return map[bool]string{true: "on", false: "off"}[t.Filler] },
}, {
	Name: "caution", Title: "Caution", Input: "percent", words: "the caution", set: setCaution,
	Hint:  "From 0 to 100. A higher one brings its nodes back sooner, and makes others wait longer.",
	Value: func(t api.Terms) string { return fmt.Sprint(t.Caution) },
}}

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
	return facts{"the ratio": ratio}
}

func setRatio(f *form, before api.Terms) string {
	terms := submit(f, api.SetRatio, api.RatioRequest{
		Group: f.Param("group"), Ratio: f.number("ratio"), Permanent: f.Param("permanent") != "", Why: f.Param("why"),
	})
	f.warning = terms.Warning
	if terms.Ratio == before.Ratio && terms.Until.Equal(before.Until) {
		return fmt.Sprintf("The ratio of %s was %d%% already, so nothing changed.", terms.Group, terms.Ratio)
	}
	return fmt.Sprintf("The ratio of %s is now %d%%.", terms.Group, terms.Ratio)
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
	terms := submit(f, api.SetStanding, api.StandingRequest{Group: f.Param("group"), Min: f.number("min"), Max: f.number("max")})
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
	terms := submit(f, api.SetFiller, api.FillerRequest{Group: f.Param("group"), Filler: new(choice == "on")})
	return fmt.Sprintf("Filler is %s for %s.", choice, terms.Group)
}

func setCaution(f *form, present api.Terms) string {
	caution := f.number("caution")
	// Storing the value that the form came with would part the group from the site's default.
	if caution != nil && *caution == present.Caution {
		return fmt.Sprintf("The caution of %s was %d already, so nothing changed.", present.Group, present.Caution)
	}
	terms := submit(f, api.SetCaution, api.CautionRequest{Group: f.Param("group"), Caution: caution})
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
	r := submit(f, api.PlanReturn, api.ReturnRequest{
		Group: f.Param("group"), From: f.time("from"), Until: f.time("until"), Count: f.count("nodes"), Why: f.Param("why"),
	})
	f.warning = r.Warning
	return fmt.Sprintf("The return of %s is planned from %s until %s.", count(len(r.Nodes), "node"), f.Time(r.From), f.Time(r.Until))
}

func cancelReturn(f *form) string {
	r := submit(f, api.CancelReturn, api.ReturnCancellation{ID: f.id()})
	return fmt.Sprintf("The return planned from %s is cancelled.", f.Time(r.From))
}
