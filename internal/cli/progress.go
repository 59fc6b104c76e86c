package cli

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// progressBar draws on standard error, if that is a terminal. A size of -1 is unknown.
func (a *app) progressBar(size int64, what string, more ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(size, append(more, progressbar.OptionSetWriter(a.stderr), progressbar.OptionSetVisibility(isTerminal(a.stderr)),
		progressbar.OptionSetDescription(what), progressbar.OptionClearOnFinish())...)
}

// byteProgress returns a writer that shows, on a terminal, how much has been written to it.
func (a *app) byteProgress(size int64, what string) io.WriteCloser {
	return a.progressBar(size, what, progressbar.OptionShowBytes(true), progressbar.OptionThrottle(100*time.Millisecond))
}
