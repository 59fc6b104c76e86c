package toolkit

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"groupshare/internal/format/when"
	"groupshare/internal/htcondor"
	"groupshare/internal/pool"
	"groupshare/toolkit/jobsite"
)

func (d *draft) summary() []string {
	var lines []string
	if d.program.file != nil {
		lines = append(lines, fmt.Sprintf("%s goes to condor_submit as it is, with these commands added.", d.Command[0]))
	}
	if d.job.Group != "" {
		lines = append(lines, fmt.Sprintf("Group %s, tier %s, %s.", d.job.Group, d.job.Tier, limitWords(d.job.Limit)))
	}
	if d.job.Undeclared {
		lines = append(lines, "It is never stopped on its group's nodes. As a guest, it can be evicted once the loan period has passed.")
	}
	if d.job.Preemptible {
		lines = append(lines, "It is preemptible: as a guest, it can be evicted for the owner's jobs, and then starts again.")
	}
	if d.site == nil {
		return append(lines, "The site's rules are not known on this machine, so nothing was checked against them, and there is no price.")
	}
	if d.program.file != nil && d.program.file.Vague {
		return append(lines, "Its requests are not plain enough to quote a price.")
	}
	classes := d.classes
	if len(classes) == 0 && len(d.site.Classes) > 0 {
		classes = d.site.Classes[len(d.site.Classes)-1:]
	}
	return append(lines, priceWords(d.job.Size, classes)...)
}

// notice tells of a limit that will not be kept to yet.
func (d *draft) notice() string {
	if d.site == nil || !d.site.WarnsOnly || d.job.Limit == 0 {
		return ""
	}
	return fmt.Sprintf("The limit is %s (tier %s). For now, jobs may run past their limits.", when.FormatDuration(d.job.Limit), d.job.Tier)
}

func limitWords(limit time.Duration) string {
	if limit == 0 {
		return "no limit"
	}
	return "limit " + when.FormatDuration(limit)
}

// priceWords quotes one price, or one for each class of node where they differ.
func priceWords(size pool.Resources, classes []jobsite.Class) []string {
	var quotes []string
	names := map[string][]string{}
	for _, class := range classes {
		quote := class.Price(size).String() + dominantWords(size, class)
		if !slices.Contains(quotes, quote) {
			quotes = append(quotes, quote)
		}
		names[quote] = append(names[quote], class.Name)
	}
	lines := make([]string, len(quotes))
	for i, quote := range quotes {
		where := ""
		if len(quotes) > 1 {
			where = " on " + strings.Join(names[quote], " and ") + " nodes"
		}
		lines[i] = fmt.Sprintf("Price of each job%s: %s.", where, quote)
	}
	return lines
}

func dominantWords(size pool.Resources, class jobsite.Class) string {
	price := class.Price(size)
	switch price.SetBy {
	case price.Unit:
		return ""
	case pool.CPU:
		return fmt.Sprintf(". Its cores set the price: %d count as one GPU", class.CPUsPerGPU)
	}
	share := class.MemPerCPU
	if price.Unit == pool.GPU {
		share = class.MemPerGPU
	}
	size.MemoryMB = 0
	least := class.Price(size)
	return fmt.Sprintf(". Memory sets the price: with %s or less it would be %v", htcondor.FormatMegabytes(least.Units*share), least)
}
