{{- define "theo.name" -}}
{{ printf "%s-theo" .Release.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "theo.labels" -}}
app.kubernetes.io/name: theo
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}
