package main

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"time"
)

func agent() {
	server := os.Getenv("CATTLE_SERVER")
	token := string(must(os.ReadFile("/cattle-credentials/token")))
	client := trusting(checkedCa(server))
	for ; ; time.Sleep(time.Second) {
		log.Printf("Connecting to %s/v3/connect/register with token starting with %s", server, token[:len(token)/2])
		log.Printf("Failed to connect to proxy: %v", tunnel(client, server, token))
	}
}

func checkedCa(server string) []byte {
	checksum := os.Getenv("CATTLE_CA_CHECKSUM")
	if checksum == "" {
		log.Fatal("Rancher has no CA, and this image trusts no other")
	}
	unchecked := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	must(unchecked.Get(server + "/ping"))
	var setting struct{ Value string }
	json.NewDecoder(must(unchecked.Get(server + "/v3/settings/cacerts")).Body).Decode(&setting)
	ca := []byte(strings.TrimSuffix(setting.Value, "\n") + "\n")
	if fmt.Sprintf("%x", sha256.Sum256(ca)) != checksum {
		log.Fatalf("Configured cacerts checksum does not match given --ca-checksum (%s)", checksum)
	}
	return ca
}

// tunnel passes Rancher's calls on to Kubernetes, as lines of JSON, until the connection ends.
func tunnel(client *http.Client, server, token string) error {
	request := must(http.NewRequest("GET", server+"/v3/connect/register", nil))
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"lines"}, "X-Api-Tunnel-Token": {token}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusSwitchingProtocols {
		return fmt.Errorf("bad handshake: %s", response.Status)
	}
	calls, replies := json.NewDecoder(response.Body), json.NewEncoder(response.Body.(io.Writer))
	for {
		var call struct{ Method, Path, Body string }
		if err := calls.Decode(&call); err != nil {
			return err
		}
		status, text := kubernetes(call.Method, call.Path, call.Body)
		replies.Encode(map[string]any{"status": status, "text": text})
	}
}
