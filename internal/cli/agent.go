package cli

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"groupshare/internal/agent"
	"groupshare/internal/api"
	"groupshare/internal/htcondor"
)

func (a *app) agentCommand() *cobra.Command {
	var node, access agent.Options
	var tools htcondor.Tools
	onNode := a.agentRole(&node, "node", "Publish this node's directive, as a startd cron job", func(ctx context.Context, _ *agent.Credential) error {
		return agent.Node(ctx, node, a.stdout)
	})
	onNode.Flags().StringVar(&node.Host, "node", "", "this node's Machine attribute (default: the host name)")

	onAccess := a.agentRole(&access, "access", "Keep this access point's map files current, report its runs, and vouch for its users", func(ctx context.Context, credential *agent.Credential) error {
		users := agent.Voucher{Credential: credential, Connect: a.connectAgent, Log: access.Log}
		go users.Serve(ctx, access.Dir)
		return agent.Access(ctx, access, tools.ReloadSchedd)
	})
	onAccess.Flags().StringVar(&access.Host, "host", "", "this access point's name (default: the host name)")
	onAccess.Flags().StringVar(&access.EpochHistory, "epoch-history", "", "the schedd's JOB_EPOCH_HISTORY `FILE`")
	onAccess.Flags().StringVar(&tools.Bin, "condor-bin", "", "HTCondor's bin `DIRECTORY` (default: its tools are on PATH)")
	return parent("agent", "Run an agent; the config from condor-config starts them", onNode, onAccess)
}

func (a *app) agentRole(o *agent.Options, use, short string, body func(context.Context, *agent.Credential) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	cmd.Flags().StringVar(&o.Dir, "dir", defaultAgentDir, "the `DIRECTORY` where the agent keeps its files and its log")
	newLogger := a.logFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		// HTCondor shows nobody the standard error of a cron job that runs on.
		log := a.stderr
		if !isTerminal(log) {
			log = agent.LogFile{Path: filepath.Join(o.Dir, use+".log"), Fallback: a.stderr}
		}
		if o.Log, err = newLogger(log); err != nil {
			return err
		}
		if o.Host == "" {
			if o.Host, err = os.Hostname(); err != nil {
				return err
			}
		}
		credential := &agent.Credential{Kind: use, Host: o.Host, File: agent.CredentialFile(o.Dir, use, o.Host), Log: o.Log}
		o.Now, o.Connect = a.now, func() (api.Conn, error) {
			client, err := a.connectAgent()
			return credential.Over(client), err
		}
		// An agent is a guest on its machine, which may have hundreds of cores.
		runtime.GOMAXPROCS(1)
		// HTCondor may pass on a reconfig.
		signal.Ignore(syscall.SIGHUP)
		ctx := cmd.Context()
		if out, ok := a.stdout.(*os.File); ok {
			var cancel context.CancelFunc
			ctx, cancel = agent.WhileNeeded(ctx, out)
			defer cancel()
		}
		return body(ctx, credential)
	}
	return cmd
}

// connectAgent is connect, except that a token which cannot be read is a fault.
func (a *app) connectAgent() (*api.Client, error) {
	settings, err := a.clientSettings("")
	if err != nil {
		return nil, err
	}
	settings.TokenOptional = false
	return api.NewClient(settings)
}
