package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"groupshare/conf"
	"groupshare/internal/cli/doctor"
	"groupshare/internal/format/table"
	"groupshare/internal/htcondor"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check the whole installation, and say how to mend each fault", Args: cobra.NoArgs,
		Long: `Run it on the central manager. It checks that groupshare is installed everywhere, and asks HTCondor whether
each group's nodes would admit guests. It only reads, and fails if it finds a fault. Warnings, which may be as you
intend, do not fail it.

With --submit it also proves that lending works. It runs one very short job as a guest on the lent nodes of each
other group and class. Run that on an access point, as a member of a group. Where the config file is absent, as it
usually is there, it does only this.`,
	}
	configPath, format := configFlag(cmd), formatFlag(cmd)
	submit := cmd.Flags().Bool("submit", false, "also run a real short job as a guest")
	wait := cmd.Flags().Duration("wait", 5*time.Minute, "how long the jobs of --submit may take")
	scheddFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, findings, err := a.examine(cmd.Context(), *configPath, *submit && !cmd.Flags().Changed("config"))
		if err != nil {
			return err
		}
		if *submit {
			client := a.jobClient(cmd)
			site, err := client.Site()
			if err != nil {
				return fmt.Errorf("--submit needs an access point: %w", err)
			}
			schedd, _ := cmd.Flags().GetString("schedd")
			trial := doctor.Trial{
				Config: config, Tools: &htcondor.Tools{}, Schedd: htcondor.Schedd{Name: schedd}, User: client.User(), Groups: site.GroupsOf(client.User()), Patience: *wait,
			}
			findings = append(findings, trial.Run(cmd.Context())...)
		}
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

// examine runs the checks. If the config is optional and absent, it runs none, and returns the default one.
func (a *app) examine(ctx context.Context, path string, optional bool) (*conf.Config, []doctor.Finding, error) {
	if _, err := os.Stat(path); optional && errors.Is(err, fs.ErrNotExist) {
		config, err := conf.Parse("defaults", nil)
		return config, nil, err
	}
	config, err := conf.Load(path)
	if err != nil {
		return nil, nil, err
	}
	conn, err := a.connectFor(path)
	if err != nil {
		return nil, nil, err
	}
	return config, doctor.Check(doctor.Gather(ctx, config, &htcondor.Tools{}, conn, a.now)), nil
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
