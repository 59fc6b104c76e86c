package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"groupshare/internal/api"
	"groupshare/internal/atomicfile"
	"groupshare/internal/format/when"
	"groupshare/internal/server/auth"
	"groupshare/internal/store"
)

func (a *app) loginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "login", Short: "Let your commands act as you, for some hours", Args: cobra.NoArgs,
		Long: `Prints the address of a page. Open it in a browser on any machine, sign in there, and paste the code that it shows.
That also works over ssh. You get a token with your own rights, which expires after 12 hours unless your site says
otherwise. It is kept in ~/.config/groupshare, and commands use it unless they get --token-file or GROUPSHARE_TOKEN.`,
	}
	printIt := cmd.Flags().Bool("print", false, "print the token, and do not keep it")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		conn, server, err := a.connectAsNobody()
		if err != nil {
			return err
		}
		page, err := api.GetLogin.Call(cmd.Context(), conn, api.None{})
		if err != nil {
			return err
		}
		code, err := a.askForCode(cmd, cmp.Or(page.URL, server+"/"+auth.LoginPage))
		if err != nil {
			return err
		}
		login, err := api.LogIn.Call(cmd.Context(), conn, api.LoginCode{Code: code})
		if err != nil {
			return err
		}
		if *printIt {
			a.printf("%s", login.Secret)
		} else if err := keepLogin(server, login); err != nil {
			return fmt.Errorf("keeping the token: %w", err)
		}
		role := string(login.Caller.Role)
		if login.Caller.Role == api.Owner {
			role += " of " + strings.Join(login.Caller.Groups, ", ")
		}
		a.notef("You are logged in as %s (%s) until %s.", login.Caller.Name, role, login.Expires.Local().Format(when.Layout))
		if !*printIt && os.Getenv("GROUPSHARE_TOKEN") != "" {
			a.notef("Commands use GROUPSHARE_TOKEN instead for as long as that is set.")
		}
		return nil
	}
	return cmd
}

// askForCode reads a line, and gives up at once on an interrupt.
func (a *app) askForCode(cmd *cobra.Command, page string) (string, error) {
	a.notef("Open this page in a browser on any machine, and sign in:\n\n    %s\n\nThen paste the code that it shows:", page)
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n') // the code may end without a newline
		typed <- strings.TrimSpace(line)
	}()
	select {
	case code := <-typed:
		if code != "" {
			return code, nil
		}
	case <-cmd.Context().Done():
	}
	return "", errors.New("no code was given")
}

func (a *app) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use: "logout [PERSON]", Short: "Revoke the token of your login, or sign someone out everywhere", Args: cobra.MaximumNArgs(1),
		Long: `An admin can name a person, as the audit log does. That ends their sessions of the dashboard and revokes the tokens
of their logins. They can sign in again if they still have the right to.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.logOut(cmd)
			}
			ended, err := call(a, cmd, api.SignOut, api.PersonName{Name: args[0]})
			if err == nil {
				a.notef("Signed %s out. Sessions ended: %d. Tokens revoked: %d.", args[0], ended.Sessions, ended.Tokens)
			}
			return err
		},
	}
}

func (a *app) logOut(cmd *cobra.Command) error {
	conn, server, err := a.connectAsNobody()
	if err != nil {
		return err
	}
	login, file, err := keptLogin(server)
	if errors.Is(err, fs.ErrNotExist) {
		a.notef("You are not logged in to %s.", server)
		return nil
	} else if err != nil {
		return err
	}
	if err := os.Remove(file); err != nil {
		return err
	}
	if _, err := api.LogOut.Call(cmd.Context(), conn, api.LoginSecret{Secret: login.Secret}); err != nil {
		return fmt.Errorf("the token is gone from this machine, but a copy would work until %s: %w", login.Expires.Local().Format(when.Layout), err)
	}
	a.notef("You are logged out.")
	return nil
}

// connectAsNobody sends no token, since one that has ended would be refused. It also returns the server's URL.
func (a *app) connectAsNobody() (conn api.Conn, server string, err error) {
	settings, err := a.clientSettings(envOr("GROUPSHARE_CONFIG", defaultConfig))
	if err != nil {
		return nil, "", err
	}
	settings.Token, settings.TokenFile = "", ""
	conn, err = api.NewClient(settings)
	return conn, strings.TrimRight(settings.URL, "/"), err
}

// personalSettings is clientSettings, with the token of a login in place of any that a client.toml gives.
// An expired login counts for nothing, so that what needs no token still works.
func (a *app) personalSettings(configPath string) (api.ClientSettings, error) {
	settings, err := a.clientSettings(configPath)
	if err != nil || a.unattended || a.connection.tokenFile != "" || os.Getenv("GROUPSHARE_TOKEN") != "" {
		return settings, err
	}
	if login, _, err := keptLogin(settings.URL); err == nil && a.now().Before(login.Expires) {
		settings.Token = login.Secret
	}
	return settings, nil
}

// loginFile differs for each server, so that a token goes only to the one that gave it.
func loginFile(server string) (string, error) {
	home, err := os.UserConfigDir()
	return filepath.Join(home, "groupshare", "login-"+store.SecretKey(strings.TrimRight(server, "/"))[:16]+".json"), err
}

func keepLogin(server string, login api.Login) error {
	file, err := loginFile(server)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	data, err := json.Marshal(login)
	if err != nil {
		return err
	}
	return atomicfile.Write(file, data, 0o600)
}

func keptLogin(server string) (login api.Login, file string, err error) {
	if file, err = loginFile(server); err != nil {
		return login, file, err
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return login, file, err
	}
	if err := json.Unmarshal(data, &login); err != nil {
		return login, file, fmt.Errorf("%s: %w", file, err)
	}
	return login, file, nil
}
