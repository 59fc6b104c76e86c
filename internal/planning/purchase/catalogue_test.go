package purchase

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const quote = "Quote 17 of Example Computers;;\r\n\r\n" +
	"Pos;Description;Qty;Unit price (EUR);Price;Cores;RAM (GB);HEPScore;Power (W);Height\r\n" +
	"1;Node A;10;9.400,00 €;94.000,00 €;64;256;1.750;480 W;1U\r\n" +
	"2;Shipping;1;300,00 €;300,00 €;;;;;\r\n" +
	";Total;;;94.300,00 €;;;;;\r\n"

func TestReadsAVendorsQuote(t *testing.T) {
	c, err := ReadCatalogue("quote.csv", []byte(quote))
	if err != nil {
		t.Fatal(err)
	}
	want := &Catalogue{
		Site:  DefaultSite(),
		Parts: []*Part{{Kind: Server, Name: "Node A", Price: 9400, Cores: 64, MemoryGB: 256, Score: 1750, Watts: 480, RackUnits: 1}},
		Warnings: []string{
			`quote.csv:6: left out the row "Total"`, `quote.csv:5: left out "Shipping", which is no part: allow for it in the budget`,
		},
	}
	if diff := cmp.Diff(want, c, cmpopts.IgnoreUnexported(Part{})); diff != "" {
		t.Error(diff)
	}
}

func TestFaultsHaveTheirLines(t *testing.T) {
	example, err := os.ReadFile("../../../conf/catalogue.toml")
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ old, new, want string }{
		{"price = 6100", "price = -6100", "price: -6100 is negative"},
		{`type = "gpu"`, `type = "gpus"`, `type: unknown part type "gpus"; did you mean "gpu"?`},
		{`socket = "small"`, `socket = "odd"`, `socket: processor "32-core 2.7 GHz" fits no board of the catalogue`},
		{`bay = "u2"`, `bay = ["sas"]`, `bay: disk "1.92 TB NVMe" fits no case of the catalogue`},
		{`form = "atx"`, `form = "itx"`, `form: board "One small socket" fits no case of the catalogue`},
		{`network = "ethernet"`, `network = "myrinet"`, ""},
		{"rack_units = 4\n", "rack_units = 50\n", `rack_units: case "4U GPU case with power supplies" fits no rack of the catalogue`},
		{"cores = 32", "cores = 0", "cores: a processor needs this, above zero"},
		{"volts = 230", "volts = 0", "site.volts: 0 is not from 1 to 10000"},
		{"ports = 48", "prots = 48", `prots: unknown key; did you mean "ports"?`},
	} {
		before, _, _ := strings.Cut(string(example), test.old)
		place := fmt.Sprintf("c.toml:%d:", strings.Count(before, "\n")+1)
		_, err := ReadCatalogue("c.toml", []byte(strings.Replace(string(example), test.old, test.new, 1)))
		// The server on an odd network is sound, since it can take a card.
		if test.want == "" && err == nil {
			continue
		}
		if _, fault, _ := strings.Cut(fmt.Sprint(err), place); test.want == "" || !strings.HasSuffix(strings.Split(fault, "\n")[0], test.want) {
			t.Errorf("with %s: got %v, want %s ... %s", test.new, err, place, test.want)
		}
	}
}

func TestFaultsInASheet(t *testing.T) {
	_, err := ReadCatalogue("c.csv", []byte("type,name,price,cores,memory\nserver,a,-1,8,16\nfan,b,5\nserver,c,5,1.5,1 TB\n"))
	want := `c.csv:2: price: -1 is negative
c.csv:3: type: unknown part type "fan"; use one of board, cable, case, disk, gpu, memory, nic, processor, rack, server, switch
c.csv:4: cores is 1.5, but must be a whole number up to 100000
c.csv:4: memory_gb is "1 TB", but must be a number of GB`
	if diff := cmp.Diff(want, fmt.Sprint(err)); diff != "" {
		t.Error(diff)
	}
}

func FuzzCatalogue(f *testing.F) {
	f.Add(quote)
	f.Add(oldParts)
	f.Add("[[parts]]\ntype='server'\nname='a'\nprice=1\ncores=1\nmemory_gb=4\nscore=1\nnetwork=['a']\n")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := ReadCatalogue("c", []byte(text))
		if err != nil {
			return
		}
		r := request("", Limits{Budget: 1e5, MostNodes: 20})
		if a, err := Advise(t.Context(), c, r); err == nil && a.Designs[0].Price > 1e5+0.01 {
			t.Errorf("%v is over the budget", a.Designs[0].Price)
		}
	})
}
