apiVersion: v1
kind: Service
metadata:
  name: {{ include "theo.name" . }}
  labels: {{- include "theo.labels" . | nindent 4 }}
spec:
  {{- if .Values.service.headless }}
  clusterIP: None
  {{- end }}
  selector: {{- include "theo.labels" . | nindent 4 }}
  ports:
    - name: grpc
      port: {{ .Values.service.port }}
      targetPort: grpc
