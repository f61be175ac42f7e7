package main

import (
	"encoding/json"
	"log"
	"os"
	"time"
)

func cleanup() {
	time.Sleep(must(time.ParseDuration(os.Getenv("SLEEP"))))
	do := func(method, path, body string) {
		status, _ := kubernetes(method, path, body)
		log.Println(method, path, status)
	}
	const namespaces, rbac = "/api/v1/namespaces/", "/apis/rbac.authorization.k8s.io/v1/"
	const ranchers = "?labelSelector=cattle.io/creator%3Dnorman"

	do("DELETE", "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/rancher.cattle.io", "")
	var all struct {
		Items []struct{ Metadata struct{ Name string } }
	}
	_, text := kubernetes("GET", namespaces, "")
	json.Unmarshal([]byte(text), &all)
	for _, namespace := range all.Items {
		do("PATCH", namespaces+namespace.Metadata.Name, `{"metadata":{"finalizers":null}}`)
	}
	do("DELETE", namespaces+"cattle-system", "")
	do("DELETE", rbac+"clusterrolebindings"+ranchers, "")
	do("DELETE", rbac+"clusterroles"+ranchers, "")
	// This role owns the Job.
	do("DELETE", rbac+"clusterroles/"+os.Getenv("JOB"), "")
}
