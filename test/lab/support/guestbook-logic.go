package controller

import (
	"context"

	webappv1 "example.com/guestbook/api/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const finalizer = "webapp.example.com/archive"

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=create

// A Guestbook is Ready unless its foo is "closed". Its finalizer leaves a ConfigMap in the default namespace.
func (r *GuestbookReconciler) keep(ctx context.Context, key client.ObjectKey) error {
	book := &webappv1.Guestbook{}
	if err := r.Get(ctx, key, book); err != nil {
		return client.IgnoreNotFound(err)
	}
	if book.DeletionTimestamp != nil {
		archive := metav1.ObjectMeta{Namespace: "default", Name: "archived-" + book.Name, Labels: map[string]string{"archive": "guestbook"}}
		if err := r.Create(ctx, &corev1.ConfigMap{ObjectMeta: archive}); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
		controllerutil.RemoveFinalizer(book, finalizer)
		return r.Update(ctx, book)
	}
	if controllerutil.AddFinalizer(book, finalizer) {
		return r.Update(ctx, book)
	}
	ready := metav1.Condition{Type: "Ready", Status: "True", Reason: "Open", Message: "Helloworld.", ObservedGeneration: book.Generation}
	if book.Spec.Foo != nil && *book.Spec.Foo == "closed" {
		ready.Status, ready.Reason, ready.Message = "False", "Closed", "nobody may sign"
	}
	meta.SetStatusCondition(&book.Status.Conditions, ready)
	return r.Status().Update(ctx, book)
}
