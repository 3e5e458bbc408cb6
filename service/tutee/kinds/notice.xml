  <Style>
    .tutee-notice { position: sticky; bottom: 0; margin-top: 12px; padding: 8px 12px; border-left: 4px solid #2563eb; background: var(--color-primary-background, #eff6ff); pointer-events: none; }
    .lsf-main-view:has(.htx-highlight:not([class*=tutee-word]), [type=checkbox]:checked, [type=radio]:checked, .tutee-note [data-testid=htx-textbox-content]) .tutee-notice { display: none; }
  </Style>
  <View className="tutee-notice">
    <Header style="font-size: 14px; line-height: 20px; font-weight: 400; margin: 0"
            value="There is no suggestion for this task, so label it from scratch. tutee leaves the first few tasks blank on purpose, and then a random one now and then, to measure how good its suggestions are. Any other task is blank because the model found nothing."/>
  </View>
