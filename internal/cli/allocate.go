package cli

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"groupshare/controller/allocation"
	"groupshare/controller/merit"
	"groupshare/internal/api"
	"groupshare/internal/format/chart"
	"groupshare/internal/format/prose"
	"groupshare/internal/format/table"
	"groupshare/internal/format/when"
)

// allocateFlags is the command line of allocate.
type allocateFlags struct {
	method         allocation.Method
	capacity, html string
	explain, apply bool
	round          api.NewAwards
	format         *table.Format
}

func (a *app) allocateCommand() *cobra.Command {
	f := allocateFlags{method: allocation.Default()}
	cmd := &cobra.Command{
		Use:   "allocate ASKS.csv",
		Short: "Scale groups' asks by their review scores",
		Long: `Turn asks for core-time into awards. The sheet has the columns group, score and ask, in core-years, and may be
saved from any spreadsheet; "-" reads standard input. Only --apply and --capacity pool need a controller.

The variants, with f = base + slope × (score - base-score), kept within 0 and 1:
  progressive  exempt + f × (ask - exempt), and then the brackets' cuts
  linear       f × ask
  ecdf         (a × the share of eligible scores that are no higher + b) × ask
  decay        f × d × ask, with d = (1 + ask/beta)^-alpha
  bonus        (f × d + exp(-lambda × (ask/bonus-size + score - base-score))) × ask`,
		Example: `  groupshare allocate asks.csv --capacity 5000 --html committee.html
  groupshare allocate asks.csv --capacity pool --apply --from 2027-01-01 --until 2028-01-01`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.allocate(cmd, &f, args[0]) },
	}
	flags, m := cmd.Flags(), &f.method
	flags.SortFlags = false
	flags.StringVar(&f.capacity, "capacity", "", "fit the total to `N|pool` core-years; pool is what was offered for lending in the last year, scaled to the period")
	flags.BoolVar(&f.explain, "explain", false, "show each step for each ask")
	flags.StringVar(&f.html, "html", "", "also write the awards and curves, for a committee, to `FILE`")
	flags.BoolVar(&f.apply, "apply", false, "record the awards (admin)")
	flags.StringVar(&f.round.From, "from", "", "the first `DATE` of the awards")
	flags.StringVar(&f.round.Until, "until", "", "the `DATE` at whose start they end")
	flags.StringVar(&f.round.Why, "why", "", "the reason, as `TEXT` for the audit log")
	flags.StringVar((*string)(&m.Variant), "variant", string(m.Variant), "the `FORMULA`: progressive, linear, ecdf, decay or bonus")
	flags.Float64Var(&m.OutOf, "out-of", 0, "the highest possible `SCORE`, if it is not 5; the defaults below scale with it")
	flags.Float64Var(&m.MinScore, "min-score", m.MinScore, "a lower `SCORE` gets nothing")
	flags.Float64Var(&m.Floor, "floor", m.Floor, "the least award, in `CORE-YEARS`; a smaller ask is met in full")
	flags.Float64Var(&m.Round, "round", m.Round, "round awards to multiples of this many `CORE-YEARS`; 0 leaves them exact")
	flags.Float64Var(&m.Base, "base", m.Base, "the `SHARE` of an ask that the base score earns")
	flags.Float64Var(&m.BaseScore, "base-score", m.BaseScore, "the `SCORE` that earns the base")
	flags.Float64Var(&m.Slope, "slope", m.Slope, "the `SHARE` that each further point earns")
	flags.Var((*knotsFlag)(&m.ScoreTable), "score-table", "take f from this list of `SCORE:SHARE` pairs, with straight lines between")
	flags.Float64Var(&m.Exempt, "exempt", m.Exempt, "progressive: the first `CORE-YEARS` of each ask, which the score does not scale")
	flags.Var((*knotsFlag)(&m.Brackets), "brackets", "progressive: a list of `FROM:CUT` pairs, or none")
	flags.Float64Var(&m.A, "ecdf-a", m.A, "ecdf: the `FACTOR` a")
	flags.Float64Var(&m.B, "ecdf-b", m.B, "ecdf: the `SHARE` b")
	flags.Float64Var(&m.Alpha, "alpha", m.Alpha, "decay and bonus: the `POWER` of the decay, from 0 to 1")
	flags.Float64Var(&m.Beta, "beta", m.Beta, "decay and bonus: the ask, in `CORE-YEARS`, around which the decay sets in")
	flags.Float64Var(&m.Lambda, "lambda", m.Lambda, "bonus: the `RATE` at which it shrinks with ask and score")
	flags.Float64Var(&m.BonusSize, "bonus-size", m.BonusSize, "bonus: the `CORE-YEARS` that shrink it as much as one point of score")
	f.format = formatFlag(cmd)
	cmd.MarkFlagsRequiredTogether("from", "until")
	return cmd
}

// scaleDefaults brings the settings that were not given to the scale of --out-of.
func scaleDefaults(cmd *cobra.Command, m *allocation.Method) error {
	if !cmd.Flags().Changed("out-of") {
		return nil
	}
	if !(m.OutOf >= 1 && m.OutOf <= 1e6) {
		return usagef("--out-of is %v, but must be from 1 to a million", m.OutOf)
	}
	scaled := allocation.DefaultOutOf(m.OutOf)
	for flag, setting := range map[string][2]*float64{
		"min-score": {&m.MinScore, &scaled.MinScore}, "base-score": {&m.BaseScore, &scaled.BaseScore}, "slope": {&m.Slope, &scaled.Slope},
		"lambda": {&m.Lambda, &scaled.Lambda}, "bonus-size": {&m.BonusSize, &scaled.BonusSize},
	} {
		if !cmd.Flags().Changed(flag) {
			*setting[0] = *setting[1]
		}
	}
	return nil
}

func (a *app) allocate(cmd *cobra.Command, f *allocateFlags, file string) error {
	if err := scaleDefaults(cmd, &f.method); err != nil {
		return err
	}
	if err := f.method.Check(); err != nil {
		return usageError{err}
	}
	if f.apply && f.round.From == "" {
		return usagef("--apply needs --from and --until")
	}
	capacity, err := a.capacity(cmd, f)
	if err != nil {
		return err
	}
	asks, err := a.readAsks(file)
	if err != nil {
		return err
	}
	result, err := allocation.Allocate(asks, f.method, capacity)
	if err != nil {
		return err
	}
	if f.html != "" {
		if err := result.Report().WriteFile(f.html); err != nil {
			return err
		}
	}
	if err := a.printAllocation(result, f); err != nil || !f.apply {
		return err
	}
	for _, o := range result.Outcomes {
		f.round.Awards = append(f.round.Awards, api.NewAward{Group: o.Group, CoreYears: o.Award})
	}
	recorded, err := call(a, cmd, api.RecordAwards, f.round)
	if err == nil {
		a.notef("Recorded. The period now has %s; 'groupshare awards' follows their use.", prose.Count(len(recorded), "award"))
	}
	return err
}

func (a *app) readAsks(name string) ([]allocation.Ask, error) {
	source := a.stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	asks, notes, err := allocation.ReadAsks(name, source)
	for _, note := range notes {
		a.notef("%s", note)
	}
	return asks, err
}

// capacity returns the core-years to divide, or infinity.
func (a *app) capacity(cmd *cobra.Command, f *allocateFlags) (float64, error) {
	switch strings.ToLower(f.capacity) {
	case "":
		return math.Inf(1), nil
	case "pool":
		return a.poolCapacity(cmd, f.round)
	}
	capacity, err := strconv.ParseFloat(f.capacity, 64)
	if err != nil || !(capacity >= 0 && capacity < math.Inf(1)) {
		return 0, usagef("--capacity is %q; it must be a number of core-years, or pool", f.capacity)
	}
	return capacity, nil
}

func (a *app) poolCapacity(cmd *cobra.Command, round api.NewAwards) (float64, error) {
	years := 1.0
	if round.From != "" {
		from, fromErr := when.ParseTime(round.From, a.now(), time.UTC)
		until, untilErr := when.ParseTime(round.Until, a.now(), time.UTC)
		if err := errors.Join(fromErr, untilErr); err != nil {
			return 0, usageError{err}
		}
		if years = until.Sub(from).Hours() / merit.HoursPerYear; years <= 0 {
			return 0, usagef("--until must be after --from")
		}
	}
	points, err := call(a, cmd, api.GetHistory, api.HistoryQuery{From: a.now().AddDate(-1, 0, 0)})
	if err != nil {
		return 0, err
	}
	var offered, seconds float64
	for _, p := range points {
		offered, seconds = offered+p.Shared*float64(p.Seconds), seconds+float64(p.Seconds)
	}
	if offered == 0 {
		return 0, errors.New("nothing has been offered for lending yet: give --capacity a number")
	}
	capacity := offered / seconds * years
	a.notef("In the %s on record, %s cores were offered for lending on average: a capacity of %s core-years.",
		when.Roughly(time.Duration(seconds)*time.Second), chart.Number(offered/seconds), chart.Number(capacity))
	return capacity, nil
}

func (a *app) printAllocation(result *allocation.Result, f *allocateFlags) (err error) {
	type row = allocation.Outcome
	rows := slices.Clone(result.Outcomes)
	if !f.explain {
		for i := range rows {
			rows[i].Steps = nil
		}
	}
	if f.explain && *f.format != table.JSON {
		err = a.printSteps(rows, *f.format)
	} else {
		err = table.Write(a.stdout, *f.format, rows,
			table.Col("group", func(r row) any { return r.Group }),
			table.Col("score", func(r row) any { return r.Score }),
			table.Col("ask", func(r row) any { return r.Ask.Ask }),
			table.Col("award", func(r row) any { return r.Award }))
	}
	asked, awarded := result.Totals()
	a.notef("Awarded %s of the %s core-years asked for.", chart.Number(awarded), chart.Number(asked))
	for _, pair := range result.Inversions() {
		a.notef("Less for a higher score or a larger ask: %s.", table.Printable(pair))
	}
	return err
}

func (a *app) printSteps(outcomes []allocation.Outcome, format table.Format) error {
	type row struct {
		group string
		allocation.Step
	}
	var rows []row
	for _, o := range outcomes {
		for _, step := range slices.Concat([]allocation.Step{{What: "ask", Amount: o.Ask.Ask}}, o.Steps, []allocation.Step{{What: "award", Amount: o.Award}}) {
			rows = append(rows, row{o.Group, step})
		}
	}
	return table.Write(a.stdout, format, rows,
		table.Col("group", func(r row) any { return r.group }),
		table.Col("step", func(r row) any { return r.What }),
		table.Col("core_years", func(r row) any { return r.Amount }))
}

// knotsFlag is a list such as "100:0.24,1000:0.38".
type knotsFlag []allocation.Knot

func (*knotsFlag) Type() string { return "list" }

func (k *knotsFlag) String() string {
	pairs := make([]string, len(*k))
	for i, knot := range *k {
		pairs[i] = fmt.Sprintf("%v:%v", knot.From, knot.Value)
	}
	return strings.Join(pairs, ",")
}

func (k *knotsFlag) Set(text string) error {
	*k = nil
	if text == "" || strings.EqualFold(text, "none") {
		return nil
	}
	for pair := range strings.SplitSeq(text, ",") {
		left, right, _ := strings.Cut(pair, ":")
		from, fromErr := strconv.ParseFloat(strings.TrimSpace(left), 64)
		value, valueErr := strconv.ParseFloat(strings.TrimSpace(right), 64)
		if fromErr != nil || valueErr != nil {
			return fmt.Errorf("%q is not two numbers with a colon between them, as in 100:0.24", pair)
		}
		*k = append(*k, allocation.Knot{From: from, Value: value})
	}
	return nil
}
