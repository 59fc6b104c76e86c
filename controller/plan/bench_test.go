package plan

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"groupshare/internal/pool"
)

// largeSite has full nodes, each running eight jobs. The users of half the groups wait and borrow.
func largeSite(b *testing.B, groups, nodesEach, usersEach int) *testPool {
	const runsEach = 8
	var config strings.Builder
	names := make([]string, groups)
	for g := range names {
		names[g] = fmt.Sprintf("g%03d", g)
		fmt.Fprintf(&config, "[groups.%s]\nnodes = [\"%s-*\"]\n", names[g], names[g])
	}
	s := &testPool{TB: b, now: epoch}
	s.configure(config.String())
	s.Terms, s.Weights = map[string]Terms{}, map[string]float64{}
	random := rand.New(rand.NewPCG(1, 2))
	for g, name := range names {
		s.Terms[name], s.Weights[name] = Terms{Ratio: 80, Caution: 50}, 1+10*random.Float64()
		for i := range nodesEach {
			n := pool.Node{Name: fmt.Sprintf("%s-%05d", name, i), Owner: name, Class: "cpu", Total: cores(4 * runsEach), Widest: cores(4 * runsEach)}
			user := name
			for range runsEach {
				if g%2 == 1 && i >= nodesEach/5 && random.IntN(3) == 0 {
					user = names[random.IntN(groups/2)*2]
				}
				n.Runs = append(n.Runs, pool.Run{Job: job(user, "short", 4), Start: epoch.Add(-time.Duration(random.IntN(3000)) * time.Minute)})
			}
			s.Nodes = append(s.Nodes, n)
		}
		for user := 0; g%2 == 0 && user < usersEach; user++ {
			s.queue(by(fmt.Sprint(user), job(name, "short", 4)), 1+random.IntN(2000/usersEach))
			s.queue(by(fmt.Sprint(user), job(name, []string{"veryshort", "short", "long"}[(g+user)%3], 8)), 1+random.IntN(20))
		}
	}
	return s
}

func BenchmarkPlan(b *testing.B) {
	for _, c := range []struct{ groups, nodesEach, usersEach int }{{20, 50, 1}, {200, 50, 1}, {20, 500, 100}} {
		b.Run(fmt.Sprintf("groups=%d/nodes=%d/users=%d", c.groups, c.groups*c.nodesEach, c.groups*c.usersEach/2), func(b *testing.B) {
			s := largeSite(b, c.groups, c.nodesEach, c.usersEach)
			state := s.plan().after(time.Hour).plan().after(30 * time.Second).result.State
			b.ReportAllocs()
			for b.Loop() {
				Plan(&s.Snapshot, &s.Policy, state, s.now)
			}
		})
	}
}
