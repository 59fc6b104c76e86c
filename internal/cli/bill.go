package cli

import (
	"iter"
	"slices"

	"github.com/spf13/cobra"

	"groupshare/accounting/billing"
	"groupshare/accounting/statement"
	"groupshare/internal/format/table"
	"groupshare/internal/pool"
)

func (a *app) billCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "bill FILE...", Short: "Price history files, with no server and no config", Args: cobra.MinimumNArgs(1),
		Long: `Bills each run by its dominant resource: in GPU-hours if it had a GPU, and otherwise in CPU-hours.
A job's group is its GsGroup, else its accounting group. A run that is in several files counts once.
CORE_HOURS is cores held times wall time, and the efficiency is the CPU time over that, of the runs for which it is
known. The files do not say which runs were reclaimed, so unlike the ledger this bills their lost work too.

` + historyFilesHelp,
		Example: "  groupshare bill $(condor_config_val HISTORY)*\n  condor_history -long alice | groupshare bill --by job -",
	}
	shares := pool.Ares()
	by := cmd.Flags().String("by", "group", "add up by job, user or group")
	cmd.Flags().IntVar(&shares.MemPerCPU, "mem-per-cpu", shares.MemPerCPU, "the `MB` of memory that are billed as one CPU")
	cmd.Flags().IntVar(&shares.MemPerGPU, "mem-per-gpu", shares.MemPerGPU, "the `MB` of memory that are billed as one GPU")
	cmd.Flags().IntVar(&shares.CPUsPerGPU, "cpus-per-gpu", shares.CPUsPerGPU, "the `NUMBER` of CPUs that are billed as one GPU")
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		if !slices.Contains([]string{"job", "user", "group"}, *by) {
			return usagef("--by takes job, user or group, not %q", *by)
		}
		if min(shares.MemPerCPU, shares.MemPerGPU, shares.CPUsPerGPU) < 1 {
			return usagef("--mem-per-cpu, --mem-per-gpu and --cpus-per-gpu must be at least 1")
		}
		sheet := billing.NewSheet(shares)
		skipped, err := a.readHistory(cmd.Context(), files, sheet.Add)
		if err != nil {
			return err
		}
		err = a.printBills(*format, *by, sheet.Lines(*by))
		if repeats := sheet.Repeats(); repeats > 0 {
			a.notef("Runs that were given again, and count once: %d", repeats)
		}
		a.noteSkipped(skipped)
		return err
	}
	return cmd
}

// billRow has only the keys that the bill is by.
type billRow struct {
	Job      *pool.GlobalJobID `json:"job,omitempty"`
	User     *string           `json:"user,omitempty"`
	Group    *string           `json:"group,omitempty"`
	Runs     int               `json:"runs"`
	CPUHours float64           `json:"cpu_hours"`
	GPUHours float64           `json:"gpu_hours"`

	CoreHours          float64  `json:"core_hours"`
	CPUTimeHours       *float64 `json:"cpu_time_hours"`
	EfficiencyPercent  *float64 `json:"efficiency_percent"`
	RunsWithoutCPUTime int      `json:"runs_without_cpu_time"`
}

func newBillRow(by string, line *billing.Line) billRow {
	row := billRow{
		Runs: line.Runs, CPUHours: billing.Hours(line.CPU), GPUHours: billing.Hours(line.GPU),
		CoreHours: billing.Hours(line.Cores), CPUTimeHours: line.CPUTimeHours(), EfficiencyPercent: line.EfficiencyPercent(), RunsWithoutCPUTime: line.Unmeasured,
	}
	switch by {
	case "job":
		row.Job, row.User, row.Group = &line.Job, &line.User, &line.Group
	case "user":
		row.User = &line.User
	default:
		row.Group = &line.Group
	}
	return row
}

func (a *app) printBills(format table.Format, by string, lines iter.Seq[billing.Line]) error {
	rows := func(visit func(billRow) error) error {
		for line := range lines {
			if err := visit(newBillRow(by, &line)); err != nil {
				return err
			}
		}
		return nil
	}
	job := table.Col("job", func(r billRow) any { return r.Job })
	user := table.Col("user", func(r billRow) any { return *r.User })
	group := table.Col("group", func(r billRow) any { return *r.Group })
	keys := map[string][]table.Column[billRow]{"job": {job, user, group}, "user": {user}, "group": {group}}[by]
	return table.Stream(a.stdout, format, rows, append(keys,
		table.Col("runs", func(r billRow) any { return r.Runs }),
		table.Col("cpu_hours", func(r billRow) any { return r.CPUHours }),
		table.Col("gpu_hours", func(r billRow) any { return r.GPUHours }),
		table.Col("core_hours", func(r billRow) any { return r.CoreHours }),
		table.Col("cpu_time_hours", func(r billRow) any { return statement.Cell(r.CPUTimeHours) }),
		table.Col("efficiency_percent", func(r billRow) any { return statement.Cell(r.EfficiencyPercent) }),
		table.Col("runs_without_cpu_time", func(r billRow) any { return r.RunsWithoutCPUTime }))...)
}
