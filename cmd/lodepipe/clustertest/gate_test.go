//go:build cluster

package clustertest

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// gates stand between each process and S3. They note every write, and can hold one,
// which stops a worker at a known point of a task for as long as a test likes.
type gates struct {
	t      *testing.T
	target *url.URL

	mu     sync.Mutex
	writes []*write
	traps  []*trap
}

// write is a PUT. Its status is 0 until S3 has answered.
type write struct {
	by, path string
	status   int
}

// trap holds the first write that it matches.
type trap struct {
	// matches sees the earlier writes too.
	matches func(w write, earlier []*write) bool
	caught  *write
	// deliver says whether the write goes on to S3 after all.
	deliver chan bool
}

// open returns the endpoint for one process.
func (g *gates) open(name string) string {
	// The Host header stays, since it is signed.
	proxy := &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = g.target.Scheme, g.target.Host
	}}
	server := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, request *http.Request) {
		if request.Method != http.MethodPut {
			proxy.ServeHTTP(answer, request)
			return
		}
		body, err := io.ReadAll(request.Body)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		noSecrets(g.t, request.URL.Path, string(body))
		w := &write{by: name, path: request.URL.Path}
		if !g.pass(w) {
			panic(http.ErrAbortHandler)
		}
		// Like a packet that was long on its way, a held write arrives even if its sender has given up.
		request = request.WithContext(g.t.Context())
		request.Body = io.NopCloser(bytes.NewReader(body))
		noting := *proxy
		noting.ModifyResponse = func(response *http.Response) error {
			g.mu.Lock()
			defer g.mu.Unlock()
			w.status = response.StatusCode
			return nil
		}
		noting.ServeHTTP(answer, request)
	}))
	g.t.Cleanup(server.Close)
	return server.URL
}

func (g *gates) pass(w *write) bool {
	g.mu.Lock()
	var held *trap
	if i := slices.IndexFunc(g.traps, func(t *trap) bool { return t.caught == nil && t.matches(*w, g.writes) }); i >= 0 {
		held = g.traps[i]
		held.caught = w
	}
	g.writes = append(g.writes, w)
	g.mu.Unlock()
	if held == nil {
		return true
	}
	select {
	case deliver := <-held.deliver:
		return deliver
	case <-g.t.Context().Done():
		return false
	}
}

func (g *gates) hold(matches func(w write, earlier []*write) bool) *trap {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.traps = append(g.traps, &trap{matches: matches, deliver: make(chan bool, 1)})
	return g.traps[len(g.traps)-1]
}

// caught is the write that a trap holds or held, which has no path until there is one.
func (g *gates) caught(t *trap) write {
	g.mu.Lock()
	defer g.mu.Unlock()
	if t.caught == nil {
		return write{}
	}
	return *t.caught
}

// done lists the writes that S3 accepted and that match.
func (g *gates) done(matches func(write) bool) (found []write) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, w := range g.writes {
		if w.status == http.StatusOK && matches(*w) {
			found = append(found, *w)
		}
	}
	return found
}

var manifestName = regexp.MustCompile(`/[0-9a-f]+/[0-9a-f]+\.json$`)

// isManifest is true of the write that commits a task.
func isManifest(w write) bool {
	return strings.Contains(w.path, "/work/") && manifestName.MatchString(w.path)
}

func isSegment(w write) bool { return strings.Contains(w.path, "/out/cache/") }

// endOfEmbedding matches the commit of a task that has run the model. A worker does one task at a time.
func endOfEmbedding(w write, earlier []*write) bool {
	return isManifest(w) && slices.ContainsFunc(earlier, func(e *write) bool { return e.by == w.by && isSegment(*e) })
}

// publishing matches the first write for the output of vectors, which comes after every task.
func publishing(w write, _ []*write) bool { return strings.Contains(w.path, "/out/vectors/") }
