// Package hepjob gives the toolkit the flags and the output of IHEP's HepJob commands.
package hepjob

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"groupshare/internal/htcondor"
	"groupshare/toolkit"
)

// Session is what the commands work with.
type Session struct {
	Client *toolkit.Client
	Out    io.Writer
	// Zone is the time zone of the dates shown.
	Zone *time.Location

	out *bufio.Writer
}

type command struct {
	name, usage string
	flags       []flag
	run         func(*Session, context.Context, line) error
}

func commands() []command {
	all := flag{names: "-a --all", help: "all of your own jobs"}
	queue := func(flags ...flag) []flag {
		return append(flags, flag{names: "-schedd --schedd", takes: one, value: "NAME", help: "use this queue, not this machine's"},
			flag{names: "-name --name", refusal: "for another machine's queue, use -schedd"})
	}
	return []command{
		{"hep_sub", "SCRIPT [FLAG...]", queue(submitFlags()...), (*Session).submit},
		{"hep_q", "[FLAG...]", queue(listFlags()...), (*Session).list},
		{"hep_rm", "JOB... | -a", queue(all), (*Session).remove},
		{"hep_release", "JOB... | -a", queue(all), (*Session).release},
		{"hep_edit", "FLAG... {JOB... | -a}", queue(memoryFlag(), groupFlag(), walltimeFlag(), all), (*Session).edit},
		{"hep_clus", "[-g GROUP] --walltime", []flag{groupFlag(), {names: "--walltime -wt", help: "list the walltime classes"}}, (*Session).classes},
	}
}

// Names lists the names that the binary answers to.
func Names() (names []string) {
	for _, c := range commands() {
		names = append(names, c.name)
	}
	return names
}

// Run runs one of the commands that Names lists.
func (s *Session) Run(ctx context.Context, name string, args []string) error {
	all := commands()
	c := all[slices.IndexFunc(all, func(c command) bool { return c.name == name })]
	l, err := parse(append(c.flags, flag{names: "-h -help --help"}), args)
	if err != nil {
		return err
	}
	if l.has("-schedd") {
		s.Client = s.Client.On(l.text("-schedd"))
	}
	s.out = bufio.NewWriter(s.Out)
	if l.has("-h") {
		s.help(c)
	} else {
		err = c.run(s, ctx, l)
	}
	// What was written before a failure is shown with it.
	return errors.Join(err, s.out.Flush())
}

func (s *Session) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(s.out, format, args...) // Flush reports it
}

func (s *Session) help(c command) {
	s.printf("usage: %s %s\n\n", c.name, c.usage)
	var refused []string
	for _, f := range c.flags {
		if f.refusal != "" {
			refused = append(refused, f.key())
		} else {
			s.printf("  %-32s %s\n", strings.ReplaceAll(f.names, " ", ", ")+" "+f.value, f.help)
		}
	}
	if len(refused) > 0 {
		s.printf("\nNot supported here: %s\n", strings.Join(refused, " "))
	}
}

func checkIDs(ids []string) error {
	for _, id := range ids {
		if _, err := htcondor.ParseJobID(id); err != nil {
			return UsageError{err}
		}
	}
	return nil
}

func (l line) targets() (toolkit.Targets, error) {
	if l.has("-a") == (len(l.words) > 0) {
		return toolkit.Targets{}, usagef("give either job IDs or -a")
	}
	return toolkit.Targets{IDs: l.words, All: l.has("-a")}, checkIDs(l.words)
}

func (s *Session) remove(ctx context.Context, l line) error  { return s.act(ctx, l, s.Client.Remove) }
func (s *Session) release(ctx context.Context, l line) error { return s.act(ctx, l, s.Client.Release) }

func (s *Session) act(ctx context.Context, l line, act func(context.Context, toolkit.Targets) (string, error)) error {
	targets, err := l.targets()
	if err != nil {
		return err
	}
	done, err := act(ctx, targets)
	s.printf("%s", done)
	return err
}

func (s *Session) edit(ctx context.Context, l line) error {
	targets, err := l.targets()
	if err != nil {
		return err
	}
	change := toolkit.Change{Group: l.text("-g")}
	if change.MemoryMB, err = l.memory(); err != nil {
		return err
	}
	if l.has("-wt") {
		if change.Tier, change.Walltime, err = s.walltime(l.text("-wt")); err != nil {
			return err
		}
		change.DefaultTier = change.Tier == "" && change.Walltime == 0
	}
	if change == (toolkit.Change{}) {
		return usagef("say what to change: -m, -g or -wt")
	}
	edited, err := s.Client.Edit(ctx, targets, change)
	for _, e := range edited {
		if e.NewID == e.ID {
			s.printf("Job %s edited\n", e.ID)
		} else {
			s.printf("Job %s replaced by %s\n", e.ID, e.NewID)
		}
	}
	return err
}
