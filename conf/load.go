package conf

import (
	"fmt"
	"time"

	"groupshare/internal/format/tomlfile"
	"groupshare/internal/format/when"
	"groupshare/internal/pool"
)

const (
	defaultMinimumShare = 20
	defaultRatio        = 80
	defaultMinUID       = 1000
	defaultGuarantee    = 20 // percent
)

// Load reads and checks a config file, together with those in the conf.d folder beside it.
func Load(path string) (*Config, error) {
	parts, err := readParts(path)
	if err != nil {
		return nil, fmt.Errorf("reading the config: %w", err)
	}
	return parse(parts)
}

// LoadToServe is Load for the controller. It also refuses what a failed copy or template leaves behind.
func LoadToServe(path string) (*Config, error) {
	config, err := Load(path)
	if err != nil {
		return nil, err
	}
	// To an empty struct, any key at all is a fault.
	switch file, err := tomlfile.Decode(path, config.text, &struct{}{}); {
	case err == nil && file.Err() == nil:
		return nil, tomlfile.Faults{{File: path, Message: "the file sets nothing; `groupshare init` drafts a config"}}
	case config.Site.Enforce && len(config.Groups) == 0:
		return nil, tomlfile.Faults{{File: path, Message: "site.enforce is set but there is no group, so no job could run; is the file cut off?"}}
	}
	return config, nil
}

// Parse reads and checks a config. Empty data gives the defaults.
// The error has a line for every fault, which begins "name:line:column".
func Parse(name string, data []byte) (*Config, error) {
	return parse([]tomlfile.Part{{Name: name, Data: data}})
}

func parse(parts []tomlfile.Part) (*Config, error) {
	config := defaults()
	file, err := tomlfile.DecodeParts(parts, config, tomlfile.Convert(parseGuarantee))
	if err != nil {
		return nil, err
	}
	c := &checker{config: config, file: file}
	c.fillDefaults()
	c.checkAll()
	if err := file.Err(); err != nil {
		return nil, err
	}
	config.index = newIndex(config)
	config.text, err = file.Text()
	return config, err
}

// Text returns what the config was read from, as one file.
func (c *Config) Text() []byte { return c.text }

func defaults() *Config {
	return &Config{
		Site:     Site{MinimumShare: defaultMinimumShare, MinUID: defaultMinUID},
		Server:   defaultServer(),
		SSO:      defaultSSO(),
		HTCondor: defaultHTCondor(),
		Jobs:     defaultJobs(),
		Tiers: []Tier{
			{Name: "veryshort", Limit: Duration{3 * time.Hour}},
			{Name: "short", Limit: Duration{3 * when.Day}},
			{Name: "long"},
		},
		Classes:    []Class{{Name: "gpu", MinGPUs: 1}, {Name: "cpu"}},
		Groups:     map[string]*Group{},
		Recall:     defaultRecall(),
		Tuning:     defaultTuning(),
		Notices:    defaultNotices(),
		Toolkit:    defaultToolkit(),
		Accounting: defaultAccounting(),
		Recovery:   defaultRecovery(),
		Borrowing:  defaultBorrowing(),
		Backup:     defaultBackup(),
	}
}

// fillDefaults completes the tables that only the file brings into being.
func (c *checker) fillDefaults() {
	for name, group := range c.config.Groups {
		if !c.isSet("groups." + name + ".ratio") {
			group.Ratio = defaultRatio
		}
		if !c.isSet("groups." + name + ".guarantee") {
			group.Guarantee.Percent = defaultGuarantee
		}
	}
	for i := range c.config.Classes {
		class := &c.config.Classes[i]
		fill := func(key string, field *int, value int) {
			if !c.isSet(fmt.Sprintf("classes[%d].%s", i, key)) {
				*field = value
			}
		}
		fill("mem_per_cpu", &class.MemPerCPU, pool.Ares().MemPerCPU)
		fill("mem_per_gpu", &class.MemPerGPU, pool.Ares().MemPerGPU)
		fill("cpus_per_gpu", &class.CPUsPerGPU, pool.Ares().CPUsPerGPU)
	}
}
