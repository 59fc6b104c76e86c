package policy

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/lab"
)

func TestLabRunsJobsAndLeavesNothingBehind(t *testing.T) {
	for _, tokens := range []bool{false, true} {
		t.Run(fmt.Sprint("tokens=", tokens), func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			p, err := lab.Start(ctx, lab.Spec{Tokens: tokens, Schedds: []string{"ap1", "ap2"}, Nodes: []lab.Node{
				{Name: "gpu1", CPUs: 2, GPUs: 1},
				{Name: "old1", CPUs: 2, Static: true},
			}})
			must(t, err)
			t.Cleanup(func() {
				if t.Failed() {
					t.Log(p.Logs(15))
				}
				must(t, p.Close())
			})

			ap2 := p.Host("ap2")
			_, err = ap2.Submit(ctx, "alice", "arguments = 600\nrequest_gpus = 1\nqueue")
			must(t, err)
			must(t, lab.Wait(ctx, "the job to run", func() error {
				if len(p.Host("gpu1").PIDs("sleep")) == 0 {
					return fmt.Errorf("not yet")
				}
				return nil
			}))
			got, err := ap2.Jobs(ctx, "true", "Owner", "RemoteHost")
			must(t, err)
			if diff := cmp.Diff([][]string{{"alice", "slot1_1@gpu1"}}, got); diff != "" {
				t.Error(diff)
			}
			if _, err := ap2.Run(ctx, "bob", "condor_rm", "1.0"); err == nil {
				t.Error("bob removed alice's job")
			}
			_, err = ap2.Run(ctx, lab.Admin, "condor_qedit", "1.0", "Note", "1")
			must(t, err)

			must(t, p.Host("old1").Stop(ctx))
			must(t, p.Host("old1").Start(ctx))
			must(t, p.Host("manager").Kill())
			must(t, p.Host("manager").Start(ctx))

			pids := slices.Concat(p.Host("gpu1").PIDs("sleep"), p.Host("gpu1").PIDs("condor_procd"), ap2.PIDs("condor_shadow"))
			must(t, p.Close())
			must(t, lab.Wait(ctx, "the processes to be reaped", func() error {
				for _, pid := range pids {
					if syscall.Kill(pid, 0) == nil {
						return fmt.Errorf("process %d lives", pid)
					}
				}
				return nil
			}))
		})
	}
}
