package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"groupshare/conf"
	"groupshare/conf/draft"
	"groupshare/internal/cli/doctor"
	"groupshare/internal/format/table"
	"groupshare/internal/htcondor"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init", Short: "Draft a config from a live pool", Args: cobra.NoArgs,
		Long: `Prints a config with the pool's nodes, their classes, its accounting groups, and the users who have jobs in
a queue or its recent history. It only reads. Owners of nodes are guessed from the nodes' names.`,
		Example: "  groupshare init > /etc/groupshare/groupshare.toml",
		RunE: func(cmd *cobra.Command, _ []string) error {
			survey, err := a.survey(cmd.Context(), &htcondor.Tools{})
			if err != nil {
				return err
			}
			return draft.Write(a.stdout, survey)
		},
	}
}

// survey needs the collector. What a schedd or the negotiator does not tell is left out, with a warning.
func (a *app) survey(ctx context.Context, tools *htcondor.Tools) (survey draft.Survey, err error) {
	collector, err := tools.Collector(ctx)
	if err != nil {
		return survey, err
	}
	if survey.Nodes, err = tools.Nodes(ctx); err != nil {
		return survey, err
	} else if len(survey.Nodes) == 0 {
		return survey, errors.New("the collector lists no nodes")
	}
	for _, schedd := range collector.Schedds {
		submitters, err := tools.Submitters(ctx, schedd)
		if err != nil {
			a.notef("warning: users of %s may be missing: %v", schedd.Name, err)
		}
		survey.Submitters = append(survey.Submitters, submitters...)
	}
	negotiation, err := tools.Negotiation(ctx)
	if err != nil {
		a.notef("warning: the quota tree is missing: %v", err)
	}
	for _, group := range negotiation.Groups {
		survey.QuotaGroups = append(survey.QuotaGroups, group.Name)
	}
	return survey, nil
}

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
