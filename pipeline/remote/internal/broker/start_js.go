package broker

import "errors"

// Start fails, since a browser cannot listen.
func Start(Config) (Broker, error) {
	return nil, errors.New("remote: a browser cannot run a broker; give the URL of one")
}
