package conf

import "fmt"

// checker collects every fault of a config in one pass.
type checker struct {
	config *Config
	faults []string
}

// fault records a fault at a dotted key, such as "groups.bes.nodes[2]" or "recovery.rules[0].action".
func (c *checker) fault(key, format string, args ...any) {
	c.faults = append(c.faults, key+": "+fmt.Sprintf(format, args...))
}
