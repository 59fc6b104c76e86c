package tuning

import (
	"maps"
	"time"

	"groupshare/internal/format/when"
)

// Class is what a group has agreed for its nodes of one class. Its times are as an Agreement's.
type Class struct {
	Ratio int `json:"ratio"`
	// ByHand says that the owners set the ratio for this class, so that neither the group's ratio nor the standing approval moves it.
	ByHand        bool      `json:"by_hand,omitempty"`
	Since         time.Time `json:"since,omitzero"`
	RefusedHigher time.Time `json:"refused_higher,omitzero"`
	RefusedLower  time.Time `json:"refused_lower,omitzero"`
}

// RatioOf returns the ratio of a class, or the group's for "".
func (a Agreement) RatioOf(class string) int { return a.class(class).Ratio }

// HasOwn reports whether a class has a ratio of its own.
func (a Agreement) HasOwn(class string) bool {
	c := a.class(class)
	return c.ByHand || c.Ratio != a.Ratio || class != "" && class == a.UntilClass
}

// ClassRatios returns the classes' own ratios, as Plan takes them.
func (a Agreement) ClassRatios() (ratios map[string]int) {
	for name, c := range a.Classes {
		if a.HasOwn(name) {
			if ratios == nil {
				ratios = map[string]int{}
			}
			ratios[name] = c.Ratio
		}
	}
	return ratios
}

// SetClass gives a class a ratio for good.
func (a Agreement) SetClass(class string, ratio int, now time.Time) Agreement {
	return a.with(class, ratio, now).edit(class, func(c *Class) { c.ByHand = true })
}

// ResetClass lets a class follow the group's ratio again.
func (a Agreement) ResetClass(class string, now time.Time) Agreement {
	return a.with(class, a.Ratio, now).edit(class, func(c *Class) { c.ByHand = false })
}

func (a Agreement) class(name string) Class {
	if c, found := a.Classes[name]; found {
		return c
	}
	return Class{Ratio: a.Ratio}
}

func (a Agreement) edit(class string, change func(*Class)) Agreement {
	c, all := a.class(class), map[string]Class{}
	change(&c)
	maps.Copy(all, a.Classes)
	all[class], a.Classes = c, all
	return a
}

// of returns the agreement as it applies to a class, to be judged by.
func (a Agreement) of(class string) Agreement {
	c := a.class(class)
	if a.Ratio = c.Ratio; c.ByHand {
		a.Standing = nil
	}
	a.Since = when.Later(a.Since, c.Since)
	a.RefusedHigher, a.RefusedLower = when.Later(a.RefusedHigher, c.RefusedHigher), when.Later(a.RefusedLower, c.RefusedLower)
	return a
}
