package lab

import (
	"context"
	"crypto/rand"
	"path/filepath"
)

func (p *Pool) signingKey() string { return filepath.Join(p.Dir, "signing-key") }

func (p *Pool) tokenDir(user string) string { return filepath.Join(p.Dir, "tokens-"+user) }

func (p *Pool) makeSigningKey() error { return p.WriteFile(p.signingKey(), rand.Text(), 0o600) }

// IssueToken gives user an IDTOKEN, if the pool wants one and the user has none. Command calls it.
func (p *Pool) IssueToken(ctx context.Context, user string) error {
	file := filepath.Join(p.tokenDir(user), "token")
	if !p.tokens || exists(file) {
		return nil
	}
	cmd := p.command(ctx, "condor_token_create", "-identity", user+"@lab")
	cmd.Env = p.baseEnv()
	token, err := output(cmd)
	if err != nil {
		return err
	}
	if err := p.MakeDir(p.tokenDir(user)); err != nil {
		return err
	}
	return p.WriteFile(file, token, 0o600)
}
