package server

// everyAccessPoint is the key of the files, which are the same for all.
const everyAccessPoint = ""

func (s *Server) publishFiles(c *cycle) {
	_, _ = s.members.current(c.Config)
}
