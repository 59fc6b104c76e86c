package conf

import "testing"

func TestEmptyFileIsValid(t *testing.T) {
	if _, err := Parse("x", nil); err != nil {
		t.Fatal(err)
	}
	c, err := Parse("x", []byte("[groups.bes]\nnodes=['bws[001-003]']\nguarantee=1\nlimits={short='1d'}\n"))
	if err != nil || c.OwnerOf("BWS002.ihep") != "bes" {
		t.Fatal(err)
	}
}
