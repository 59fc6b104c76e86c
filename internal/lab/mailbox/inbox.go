package mailbox

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	"net/mail"
	"net/textproto"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"groupshare/internal/lab"
)

// Mail is a delivered mail, decoded by the standard library and not by the one that wrote it.
type Mail struct {
	Header            mail.Header
	To, Subject, Body string
	// Attachments holds each file's content, by name.
	Attachments map[string]string
}

// Find returns the mails delivered so far to an address, or to anyone for "", with some text in their subject.
func (s *Server) Find(to, subject string) []Mail {
	s.t.Helper()
	files, err := filepath.Glob(s.path("inbox/*.eml"))
	s.must(err)
	var mails []Mail
	for _, file := range files {
		m, err := read(file)
		s.must(err)
		mails = append(mails, m)
	}
	return slices.DeleteFunc(mails, func(m Mail) bool { return to != "" && m.To != to || !strings.Contains(m.Subject, subject) })
}

// Await waits for a mail that Find would return.
func (s *Server) Await(to, subject string) Mail {
	s.t.Helper()
	var found []Mail
	s.must(lab.Wait(s.t.Context(), fmt.Sprintf("a mail to %s about %q", to, subject), func() error {
		if found = s.Find(to, subject); len(found) == 0 {
			return errors.New("none has come")
		}
		return nil
	}))
	return found[0]
}

func read(file string) (Mail, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return Mail{}, err
	}
	message, err := mail.ReadMessage(bytes.NewReader(data))
	if err != nil {
		return Mail{}, err
	}
	to, err := mail.ParseAddress(message.Header.Get("To"))
	if err != nil {
		return Mail{}, err
	}
	m := Mail{Header: message.Header, To: to.Address, Attachments: map[string]string{}}
	if m.Subject, err = new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject")); err != nil {
		return m, err
	}
	err = m.addPart(textproto.MIMEHeader(message.Header), "", message.Body)
	return m, err
}

func (m *Mail) addPart(header textproto.MIMEHeader, fileName string, body io.Reader) error {
	if _, params, _ := mime.ParseMediaType(header.Get("Content-Type")); params["boundary"] != "" {
		return m.addParts(multipart.NewReader(body, params["boundary"]))
	}
	switch header.Get("Content-Transfer-Encoding") {
	case "base64":
		body = base64.NewDecoder(base64.StdEncoding, body)
	case "quoted-printable":
		body = quotedprintable.NewReader(body)
	}
	content, err := io.ReadAll(body)
	if fileName != "" {
		m.Attachments[fileName] = string(content)
	} else {
		m.Body += strings.ReplaceAll(string(content), "\r\n", "\n")
	}
	return err
}

func (m *Mail) addParts(parts *multipart.Reader) error {
	for {
		part, err := parts.NextRawPart()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := m.addPart(part.Header, part.FileName(), part); err != nil {
			return err
		}
	}
}
