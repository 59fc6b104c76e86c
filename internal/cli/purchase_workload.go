package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/format/prose"
	"groupshare/internal/planning/purchase"
	"groupshare/internal/planning/replay"
	"groupshare/internal/pool"
)

// workloadFlags says where purchase finds the recorded work, and the pool that it ran on.
type workloadFlags struct {
	history []string
	days    int
	config  string
	site    replay.Site
}

func (f *workloadFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVar(&f.days, "days", 90, "take the recorded work from the ledger's last `N` days")
	flags.StringArrayVar(&f.history, "history", nil, "take it from this HTCondor history or SWF `FILE` instead; may be repeated")
	flags.StringVar(&f.config, "config", "", "replay with the tiers, settings and groups of this config `FILE`")
	flags.IntVar(&f.site.CoresPerNode, "cores-per-node", 8, "with --history: each present node has `N` cores")
	flags.IntVar(&f.site.Groups, "groups", 8, "with --history and no groups in a config: derive `N` groups, as simulate does")
	flags.Float64Var(&f.site.Load, "present-load", 0.8, "each derived group owns the nodes that its work would fill to `L`")
}

// workload is recorded work with the pool to replay it on.
type workload struct {
	trace *replay.Trace
	site  replay.Site
}

func (a *app) loadWorkload(ctx context.Context, f workloadFlags, withPool bool) (w workload, err error) {
	if f.days < 1 || f.days > 3660 {
		return w, usagef("--days is %d; it must be from 1 to 3660", f.days)
	}
	w.site = f.site
	if f.config == "" {
		w.site.Config, err = conf.Parse("defaults", nil)
	} else {
		w.site.Config, err = conf.Load(f.config)
	}
	if err != nil {
		return w, err
	}
	if len(f.history) > 0 {
		w.trace, err = a.readWorkload(w.site.Config, f.history)
		return w, err
	}
	conn, err := a.connect()
	if err != nil {
		return w, fmt.Errorf("%w (or give --history FILE)", err)
	}
	w.trace = &replay.Trace{}
	err = api.EachEntry(ctx, conn, api.LedgerQuery{From: a.now().AddDate(0, 0, -f.days)}, func(run api.Entry) error {
		// A later run's wait began when the one before it ended, which its entry does not say.
		if run.Again || run.Submit.IsZero() {
			run.Submit = run.Start
		}
		w.trace.Jobs = append(w.trace.Jobs, replay.Job{Group: run.Group, Submit: run.Submit.Unix(), RunTime: run.End.Sub(run.Start), Size: run.Resources})
		return nil
	})
	switch {
	case err != nil:
		return w, err
	case len(w.trace.Jobs) == 0:
		return w, fmt.Errorf("the ledger has no run in the last %s: raise --days, or give --history FILE", prose.Count(f.days, "day"))
	case withPool:
		err = livePool(ctx, conn, &w.site)
	}
	return w, err
}

// livePool gives the site the controller's nodes and, if its config has none, the controller's groups.
func livePool(ctx context.Context, conn api.Conn, site *replay.Site) error {
	list, err := api.ListNodes.Call(ctx, conn, api.NodeQuery{})
	if err != nil {
		return err
	}
	site.Nodes = []pool.Node{}
	for _, n := range list.Nodes {
		if n.Owner != "" && n.Cores > 0 {
			site.Nodes = append(site.Nodes, pool.Node{Name: n.Name, Owner: n.Owner, Total: pool.Resources{CPUs: n.Cores, MemoryMB: n.MemoryMB, GPUs: n.GPUs}})
		}
	}
	if len(site.Config.Groups) > 0 {
		return nil
	}
	status, err := api.GetStatus.Call(ctx, conn, api.None{})
	if err != nil {
		return err
	}
	var groups strings.Builder
	for _, g := range status.Groups {
		fmt.Fprintf(&groups, "[groups.%q]\n", g.Group)
	}
	site.Config, err = conf.Parse("the controller's groups", []byte(groups.String()))
	return err
}

func (a *app) replayPurchase(ctx context.Context, w workload, buyer string, d purchase.Design) (*purchase.Waiting, error) {
	bar := a.progressBar(-1, "Replaying jobs", progressbar.OptionShowCount())
	defer bar.Close()
	return purchase.Replay(ctx, w.trace, w.site, buyer, d, func(jobs int) { _ = bar.Add(jobs) })
}
