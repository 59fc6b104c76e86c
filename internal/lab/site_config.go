package lab

import (
	"context"
	"fmt"
	"syscall"

	"github.com/pelletier/go-toml/v2"
)

// quickSettings scale the site's times to seconds. No node turns unhealthy merely because the machine is busy.
func (s *Site) quickSettings(home string) string {
	return fmt.Sprintf(`
[site]
name = "Lab"
time_zone = "UTC"

[server]
listen = %q
public_url = %q
store = %q
schedule = "@every 2s"
anonymous_read = true
tokens = [
  {name = "admin", role = "admin", file = "%[4]s/admin.token"},
  {name = "agents", role = "agent", file = "%[4]s/agent.token"},
  {name = "access-points", role = "access", file = "%[4]s/access.token"},
]

[htcondor]
binary = %q
client_config = "%[4]s/agent.toml"

[recall]
hold = "4s"
`, s.port.Address, s.URL, s.StoreFile, home, s.Program())
}

// WriteConfig lays TOML over the config: tables merge, and any other value replaces.
// The keys in remove, such as {"groups", "bes"}, go first.
func (s *Site) WriteConfig(changes string, remove ...[]string) error {
	var overlay map[string]any
	if err := toml.Unmarshal([]byte(changes), &overlay); err != nil {
		return fmt.Errorf("the site's config: %w", err)
	}
	for _, key := range remove {
		table := s.settings
		for _, name := range key[:len(key)-1] {
			table, _ = table[name].(map[string]any)
		}
		delete(table, key[len(key)-1])
	}
	s.settings = merge(s.settings, overlay)
	text, err := toml.Marshal(s.settings)
	if err != nil {
		return err
	}
	return s.WriteFile(s.ConfigFile, string(text), 0o644)
}

func merge(base, overlay map[string]any) map[string]any {
	if base == nil {
		base = map[string]any{}
	}
	for key, value := range overlay {
		if table, ok := value.(map[string]any); ok {
			below, _ := base[key].(map[string]any)
			value = merge(below, table)
		}
		base[key] = value
	}
	return base
}

// Reload is WriteConfig, a check of the result, and SIGHUP. It does not wait for the effect.
func (s *Site) Reload(ctx context.Context, changes string, remove ...[]string) error {
	if err := s.WriteConfig(changes, remove...); err != nil {
		return err
	}
	if _, err := s.Groupshare(ctx, "check-config", s.ConfigFile); err != nil {
		return err
	}
	return s.SignalController(syscall.SIGHUP)
}
