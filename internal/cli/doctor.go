package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"groupshare/conf"
	"groupshare/internal/cli/doctor"
	"groupshare/internal/format/table"
	"groupshare/internal/htcondor"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check the whole installation, and say how to mend each fault", Args: cobra.NoArgs,
		Long: `Run it on the central manager. It only reads, and fails if it finds a fault. Warnings, which may be as you
intend, do not fail it.`,
	}
	configPath, format := configFlag(cmd), formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, err := conf.Load(*configPath)
		if err != nil {
			return err
		}
		conn, err := a.connectFor(*configPath)
		if err != nil {
			return err
		}
		findings := doctor.Check(doctor.Gather(cmd.Context(), config, &htcondor.Tools{}, conn, a.now))
		if err := a.printFindings(*format, findings); err != nil {
			return err
		}
		if slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Level == doctor.Fault }) {
			return errReported
		}
		return nil
	}
	return cmd
}

func (a *app) printFindings(format table.Format, findings []doctor.Finding) error {
	if format != table.Text {
		return table.Write(a.stdout, format, findings,
			table.Col("level", func(f doctor.Finding) any { return f.Level }),
			table.Col("check", func(f doctor.Finding) any { return f.Check }),
			table.Col("hosts", func(f doctor.Finding) any { return f.Hosts }),
			table.Col("problem", func(f doctor.Finding) any { return f.Problem }),
			table.Col("remedy", func(f doctor.Finding) any { return f.Remedy }))
	}
	for _, f := range findings {
		line := fmt.Sprintf("%-8s %s", f.Level, f.Check)
		if f.Problem != "" {
			line += ": " + table.Printable(f.Problem)
		}
		if f.Level != doctor.OK {
			if f.Hosts != "" {
				line += "\n         On: " + table.Printable(f.Hosts)
			}
			line += "\n         " + f.Remedy
		}
		a.printf("%s", line)
	}
	return nil
}
