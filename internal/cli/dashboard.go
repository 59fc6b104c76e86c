package cli

import (
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"groupshare/internal/api"
)

func (a *app) dashboardCommand() *cobra.Command {
	return &cobra.Command{
		Use: "dashboard", Short: "Print a link to your own page on the dashboard", Args: cobra.NoArgs,
		Long: `Run this on an access point, and open the link in your browser. It signs you in once, with no token or password, and
leads to your jobs, your use and your efficiency. Whoever opens it first is signed in as you, so do not pass it on.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			link, err := call(a, cmd, api.MakeLink, api.None{})
			if err != nil {
				return err
			}
			if target, err := url.Parse(link.URL); err == nil && !target.IsAbs() {
				settings, err := a.clientSettings("")
				if err != nil {
					return err
				}
				if link.URL, err = url.JoinPath(settings.URL, link.URL); err != nil {
					return err
				}
			}
			a.printf("%s", link.URL)
			a.notef("The link works once, until %s.", link.Expires.Local().Format(time.TimeOnly))
			return nil
		},
	}
}
