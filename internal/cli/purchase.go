package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"groupshare/internal/format/table"
	"groupshare/internal/format/tomlfile"
	"groupshare/internal/planning/purchase"
)

// purchaseFlags is the command line of purchase.
type purchaseFlags struct {
	request             purchase.Request
	covers, buyer, html string
	networks            []string
	workload            workloadFlags
	format              *table.Format
	// siteFlags names the flags that override the catalogue's [site].
	siteFlags []string
}

func (a *app) purchaseCommand() *cobra.Command {
	f := &purchaseFlags{request: purchase.Request{Site: purchase.DefaultSite()}}
	cmd := &cobra.Command{
		Use:   "purchase CATALOGUE",
		Short: "Find what to buy within your money, room, power and cooling",
		Long: `Search every cluster that a catalogue of servers or parts allows. For the best ones, show the order, what they
need of the room and what they cost to run; then which limit binds, and what loosening each would buy.

The catalogue is TOML, or CSV as a vendor's quote is saved. A TOML catalogue may hold the settings from --currency
on, under [site]; a flag wins over it. Only --metric workload and --for need a controller, and only without --history.`,
		Example: `  groupshare purchase conf/catalogue.toml --budget 300000 --amps 80 --racks 2 --memory-per-core 2
  groupshare purchase quote.csv --budget 150000 --metric workload --for juno --html plan.html`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.purchase(cmd, f, args[0]) },
	}
	flags, r := cmd.Flags(), &f.request
	flags.SortFlags = false
	flags.StringVar((*string)(&r.Metric), "metric", "", "rank by `hpl|throughput|workload` (default throughput, or hpl if the catalogue has no scores)")
	for limit, usage := range []string{
		purchase.Budget:        "the most `MONEY` to spend",
		purchase.Racks:         "at most `N` racks",
		purchase.Floor:         "the most floor `AREA`, in m² or ft²",
		purchase.Amps:          "the most rated `AMPS`",
		purchase.Power:         "the most mean draw, in `KW`",
		purchase.Cooling:       "the most `COOLING`, in kW or tons",
		purchase.MostNodes:     "at most `N` nodes",
		purchase.MostMemory:    "the most usable memory of all nodes together, in `GB`",
		purchase.LeastMemory:   "the least usable memory of all nodes together, in `GB`",
		purchase.MemoryPerCore: "the least installed memory for each core, in `GB`",
		purchase.LeastDisk:     "the least disk in each node, in `GB`",
	} {
		flags.Float64Var(&r.Limits[limit], purchase.Limit(limit).String(), 0, usage)
	}
	flags.StringVar(&f.covers, "budget-covers", "purchase", "what the budget is for, `purchase|total`; the total adds the running costs over the machines' life")
	flags.StringSliceVar(&f.networks, "network", []string{"switch", "tree", "fat-tree"}, "a `LIST` of the networks to consider; \"existing\" buys none")
	flags.IntVar(&r.Top, "top", 5, "show the best `N` designs")
	flags.Float64Var(&r.RelaxPercent, "relax", 25, "show what loosening each limit by this `PERCENT` would buy")
	flags.StringVar(&f.buyer, "for", "", "replay the recorded work without and with the best design's nodes, owned by `GROUP`")
	f.workload.register(cmd)
	flags.StringVar(&f.html, "html", "", "also write a report with charts to `FILE`")
	f.format = formatFlag(cmd)
	f.registerSite(cmd)
	return cmd
}

func (f *purchaseFlags) registerSite(cmd *cobra.Command) {
	flags, s := cmd.Flags(), &f.request.Site
	setting := func(name string) string {
		f.siteFlags = append(f.siteFlags, name)
		return name
	}
	number := func(value *float64, name, usage string) { flags.Float64Var(value, setting(name), *value, usage) }
	flags.StringVar(&s.Currency, setting("currency"), s.Currency, "the `NAME` of the money; nothing is converted")
	flags.StringVar(&s.Units, setting("units"), s.Units, "`metric|us`: m² and kW of cooling, or ft² and tons")
	number(&s.Volts, "volts", "the supply's `VOLTS`")
	number(&s.Load, "load", "the mean draw, as a `SHARE` of the rated one")
	number(&s.CircuitAmps, "circuit-amps", "the `AMPS` of one circuit")
	number(&s.Tariff, "tariff", "the `PRICE` of one kWh")
	number(&s.COP, "cop", "the `RATIO` of the heat removed to the cooling's electricity")
	number(&s.WattsPerTon, "watts-per-ton", "the `WATTS` that one ton of cooling removes")
	number(&s.Rent, "rent", "the yearly `PRICE` of one m², or of one ft² with US units, to which the default is converted")
	number(&s.LifeYears, "life-years", "the `YEARS` that the machines will run")
	number(&s.SystemMemoryGB, "system-memory-gb", "the `GB` of each node that jobs cannot use")
	number(&s.Oversubscription, "oversubscription", "`N` nodes share each uplink of a tree")
	number(&s.Efficiency, "dgemm-efficiency", "hpl: the `SHARE` of its peak that a node reaches in matrix multiplication")
	flags.IntVar(&s.BlockSize, setting("block-size"), s.BlockSize, "hpl: the block size `NB`")
}

// complete lays the flags over the catalogue's settings, and checks the result.
func (f *purchaseFlags) complete(cmd *cobra.Command, site purchase.Site) error {
	flags, r := cmd.Flags(), &f.request
	given := map[string]string{}
	for _, name := range f.siteFlags {
		if flags.Changed(name) {
			given[name] = flags.Lookup(name).Value.String()
		}
	}
	if units, changed := given["units"]; changed {
		given["units"] = strings.ToLower(units)
		site = site.In(given["units"])
	}
	r.Site = site
	var faults []error
	for name, value := range given {
		faults = append(faults, flags.Set(name, value))
	}
	for limit, value := range r.Limits {
		if name := purchase.Limit(limit).String(); value == 0 && flags.Changed(name) {
			faults = append(faults, usagef("--%s must be above zero: leave it out for no limit", name))
		}
	}
	if r.BudgetCoversLife = f.covers == "total"; !r.BudgetCoversLife && f.covers != "purchase" {
		faults = append(faults, usagef("--budget-covers: %q is neither purchase nor total", f.covers))
	}
	for _, network := range slices.Compact(slices.Sorted(slices.Values(f.networks))) {
		r.Topologies = append(r.Topologies, purchase.Topology(network))
	}
	r.Metric = purchase.Measure(strings.ToLower(string(r.Metric)))
	return errors.Join(append(faults, r.Check())...)
}

func (a *app) purchase(cmd *cobra.Command, f *purchaseFlags, file string) error {
	data, err := tomlfile.Read(file)
	if err != nil {
		return err
	}
	catalogue, err := purchase.ReadCatalogue(file, data)
	if err != nil {
		return err
	}
	for _, warning := range catalogue.Warnings {
		a.notef("%s", warning)
	}
	if err := f.complete(cmd, catalogue.Site); err != nil {
		return usageError{err}
	}
	var work workload
	if f.request.Metric == purchase.Workload || f.buyer != "" {
		if work, err = a.loadWorkload(cmd.Context(), f.workload, f.buyer != ""); err != nil {
			return err
		}
	}
	if f.request.Metric == purchase.Workload {
		if f.request.Mix = purchase.MixOf(work.trace); !f.request.Mix.HasMemory() {
			a.notef("The recorded work states no memory, so it cannot tell how much to buy: give --memory-per-core.")
		}
	}
	advice, err := purchase.Advise(cmd.Context(), catalogue, f.request)
	if err != nil {
		return err
	}
	if f.buyer != "" {
		if advice.Waiting, err = a.replayPurchase(cmd.Context(), work, f.buyer, advice.Designs[0]); err != nil {
			return err
		}
	}
	if err := a.printAdvice(advice, *f.format); err != nil || f.html == "" {
		return err
	}
	return advice.Report().WriteFile(f.html)
}

func (a *app) printAdvice(advice *purchase.Advice, format table.Format) error {
	switch format {
	case table.JSON:
		return table.WriteJSON(a.stdout, advice)
	case table.Text:
		return advice.Report().WriteText(a.stdout)
	}
	type row = purchase.Design
	return table.Write(a.stdout, format, advice.Designs,
		table.Col("metric", func(d row) any { return d.Metric }),
		table.Col("price", func(d row) any { return d.Price }),
		table.Col("nodes", func(d row) any { return d.Nodes }),
		table.Col("node", func(d row) any { return d.Node }),
		table.Col("network", func(d row) any { return d.Network }),
		table.Col("cores", func(d row) any { return d.Cores }),
		table.Col("racks", func(d row) any { return d.Racks }),
		table.Col("floor_m2", func(d row) any { return d.FloorM2 }),
		table.Col("amps", func(d row) any { return d.Amps }),
		table.Col("circuits", func(d row) any { return d.Circuits }),
		table.Col("kw", func(d row) any { return d.KW }),
		table.Col("yearly", func(d row) any { return d.Yearly.Total }),
		table.Col("life_total", func(d row) any { return d.LifeTotal }))
}
