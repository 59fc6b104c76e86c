package htcondor

import "testing"

func TestWhichRequirementsHoldOurClauseWithoutSTART(t *testing.T) {
	for requirements, want := range map[string]bool{
		"GsAdmits && START && WithinResourceLimits": true,
		"START && (WithinResourceLimits)":           true,
		"false":                                     true,
		"START":                                     false,
	} {
		if got := guards(requirements, "MY.Cpus > 0 && GsAdmits"); got != want {
			t.Errorf("%s gives %v", requirements, got)
		}
	}
	if guards("START && WithinResourceLimits", "MY.Cpus > 0") {
		t.Error("limits that lack our clause guard a slot")
	}
}
